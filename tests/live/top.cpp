// top on a real terminal, and with real daemons.
#include "live/scene.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <optional>
#include <unistd.h>

using namespace test;
using latmet::millisecond;

namespace {

// Runs `latmet top ARGUMENTS` in a tmux server of its own, and then prints its exit status.
class Tmux {
public:
    explicit Tmux(const std::string &arguments, const std::string &locale = "C.UTF-8") {
        require_program("tmux");
        server_.emplace(
            Command{"env", "SHELL=/bin/sh", "tmux", "-S", "./tmux", "-f", "/dev/null", "-D"});
        ck_assert(eventually([] {
            return run({"tmux", "-S", "./tmux", "-N", "list-buffers"}).status == 0;
        }));
        tell({"new-session", "-d", "-x", "100", "-y", "24",
              "trap : INT; LC_ALL=" + locale + " '" LATMET_TOOL "' top --interval 100ms " +
                  arguments + "; echo status $?; exec cat"});
    }

    Tmux(const Tmux &) = delete;
    Tmux &operator=(const Tmux &) = delete;
    ~Tmux() { server_->stop(SIGTERM); }

    void press(const std::string &key) { tell({"send-keys", key}); }
    void resize(int columns, int lines) {
        tell({"resize-window", "-x", std::to_string(columns), "-y", std::to_string(lines)});
    }
    std::string screen() { return tell({"capture-pane", "-p"}); }
    std::string await(const std::string &pattern) {
        return await_match([&] { return screen(); }, pattern);
    }

private:
    static std::string tell(Command command) {
        command.insert(command.begin(), {"tmux", "-u", "-S", "./tmux"});
        return output_of(command);
    }

    std::optional<Process> server_;
};

// Busiest first, it is request, with db and then cache, and then flush.
void write_recording() {
    FakeRun run("d", 7);
    run.calls("request", 10, 90 * millisecond, 80 * millisecond)
        .calls("request/cache", 1, 100 * millisecond)
        .calls("request/db", 9, 60 * millisecond)
        .calls("request/db", 1, 160 * millisecond)
        .calls("flush", 2, 300 * millisecond);
    run.snapshot.timers[2].slowest = {{"SELECT 1", 160 * millisecond}};
    write_file("saved.json", run.after(1));
}

} // namespace

TEST(a_wedged_call_is_named_at_the_top_of_the_screen) {
    const Daemon daemon("stuck=off; lock:stuck=500ms");
    Tmux top(publish_directory() + "/exampled");
    top.await("\n  get +");
    ASSERT_LACKS(top.screen(), "STUCK");

    const Process client({DRIVE, "socket", "wedge"});
    const std::string thread = top.await(
        "^exampled \\(pid [^\n]*\nSTUCK +[0-9.]+ m?s  request/lock \"accounts table\" on thread "
        "([0-9]+)\n");
    const std::string task = "/proc/" + std::to_string(daemon.pid()) + "/task/" + thread;
    ck_assert_int_eq(access(task.c_str(), F_OK), 0);
    // No call has finished, and one thread is busy in it.
    top.await("\n  lock +0 +- +- +- +(1\\.0|0\\.9)[0-9] +1\n");
}

TEST(top_follows_a_daemon_through_an_exit_a_stop_a_crash_and_restarts) {
    std::optional<Daemon> daemon(std::in_place, "");
    Tmux top(publish_directory() + "/exampled");
    const auto await_window = [&] {
        top.await("^exampled \\(pid " + std::to_string(daemon->pid()) +
                  " [^\n]* in the [^\n]*\n\n");
    };
    await_window();
    daemon->stop(SIGTERM);
    top.await("It has exited");
    daemon.emplace("");
    await_window();
    kill(daemon->pid(), SIGSTOP);
    top.await("is stopped");
    daemon->stop(SIGKILL);
    top.await("is dead");
    unlink("socket");
    daemon.emplace("");
    await_window();
}

TEST(pausing_holds_the_frame) {
    const Daemon daemon("");
    Tmux top(publish_directory());
    top.await("in the");
    top.press("Space");
    top.await("PAUSED");
    const std::string held = top.screen();
    output_of({DRIVE, "socket", "sleep 500"});
    ASSERT_TEXT(top.screen(), held);
    top.press("Space");
    top.await("\ncall_backend ");
}

TEST(keys_sort_flatten_and_filter) {
    write_recording();
    Tmux top("saved.json");
    top.await("▾busy.*\nrequest .*\n  db .*\n  cache .*\nflush .*END OF RECORDING");
    top.press("Left");
    top.await("▾max.*\nflush .*\nrequest ");
    top.press("t");
    top.await("\nflush .*\nrequest/db .*\nrequest/cache .*\nrequest ");
    for (const char *key : {"/", "q", "é", "BSpace", "BSpace", "d", "b", "Enter"})
        top.press(key);
    top.await("trend\nrequest/db [^\n]*\n\n.*esc clear \\*db\\*");
    top.press("Escape");
    top.await("\nflush ");
    top.press("q");
    top.await("^status 0");
}

TEST(a_row_opens_to_its_histogram_and_slowest_items) {
    write_recording();
    Tmux top("saved.json");
    top.await("END OF RECORDING");
    top.press("Down");
    top.press("Enter");
    top.await("\nrequest/db\n.*since the start +10 +70.0 ms.*\n +50.0 ms +9 █.*\n +150 ms +1 █.*"
              "\n +160 ms  SELECT 1\n");
    top.press("Escape");
    top.await("\nflush ");
}

TEST(top_survives_every_size_and_scrolls_to_its_cursor) {
    write_recording();
    Tmux top("saved.json");
    top.await("END OF RECORDING");
    for (const char *key : {"Enter", "Escape"}) {
        top.press(key);
        for (const int size : {1, 2, 5, 12, 300}) {
            top.resize(size, size);
            top.press("Home");
            usleep(100000);
        }
    }
    top.resize(40, 7);
    top.await("\npath [^\n]*▾busy\nrequest [^\n]*\n  db [^\n]*\nEND OF RECORDING");
    top.press("End");
    top.await("▾busy\n  cache [^\n]*\nflush [^\n]*\nEND OF RECORDING");
}

TEST(top_draws_in_the_c_locale_and_ends_cleanly_when_interrupted) {
    write_file("saved.json", FakeRun("d", 7).calls("größe", 1, 682000).after(1));
    Tmux top("- <saved.json", "C");
    top.await("\ngröße +1 +682 µs");
    top.press("C-c");
    top.await("^status 0");
}

TEST(with_no_terminal_top_prints_plain_frames_of_a_live_daemon) {
    const Daemon first("alpha", {"rpc", "2000", "7"});
    const Daemon second("alpha", {"rpc", "2000", "5"});
    const std::string frames = output_of({LATMET_TOOL, "top", "--interval", "10ms", "--frames", "3",
                                          publish_directory() + "/alpha"});
    ASSERT_TEXT(output_of({"grep", "-c", "^alpha (2 sources"}, frames), "3\n");
    ASSERT_LACKS(frames, "\x1b");
}

TEST(with_no_target_top_keeps_different_daemons_apart) {
    const Command isolated{"unshare", "--map-root-user", "--mount", "sh", "-ec"};
    const auto with_own_shm = [&](const std::string &script) {
        Command command = isolated;
        command.insert(command.end(),
                       {"mount -t tmpfs none /dev/shm\n" + script, LATMET_TOOL, KNOWN_DAEMON});
        return run(command);
    };
    if (with_own_shm("").status != 0)
        skip("no private mount namespace");
    const Outcome outcome = with_own_shm(R"(
        "$0" top --frames 1
        for name in alpha beta; do
            LATMET="publish=on; period=100ms; name=$name" "$1" rpc 2000 1 &
        done
        until "$0" top --frames 1 | grep -c rpc | grep -qx 2; do sleep 0.1; done
        "$0" top --frames 1 --flat)");
    ASSERT_CONTAINS(outcome.out, "Nothing is publishing; start the daemon with LATMET=publish=on");
    ASSERT_CONTAINS(outcome.out, "\nalpha/rpc ");
    ASSERT_CONTAINS(outcome.out, "\nbeta/rpc ");
}
