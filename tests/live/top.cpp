// top on a real terminal, and with real daemons.
#include "live/scene.hpp"
#include "live/tmux.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"

#include <csignal>
#include <optional>
#include <unistd.h>

using namespace test;
using latmet::millisecond;

namespace {

// Sorted by busy, its rows are request, request/db, request/cache and flush.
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

TEST(a_long_stack_is_wrapped_between_its_functions_in_the_alarms_and_in_its_row) {
    FakeRun run("d", 7);
    run.calls("job", 1, millisecond);
    std::vector<std::string> &stack = run.stuck("job", 9, 12 * latmet::second).stack;
    for (char letter = 'a'; letter < 'g'; letter++)
        stack.emplace_back(20, letter);
    write_file("saved.json", run.after(100));
    Tmux top("saved.json");
    top.resize(80, 24);
    top.await("\n  stack: a{20} < b+…e+ < f{20}\n");
    top.press("Enter");
    top.await("\n +stack of thread 9: a{20} < b{20}\n +< c{20} < d{20}\n +< e{20} < f{20}\n");
    top.press("a");
    top.await("\n  stack: a{20} < b{20} < c{20}\n    < d{20} < e{20} < f{20}\n");
}

TEST(a_row_shows_the_trace_id_under_its_open_call) {
    FakeRun run("d", 7);
    run.calls("job", 1, millisecond);
    run.stuck("job", 9, 12 * latmet::second).trace_id = std::string(32, 'a');
    write_file("saved.json", run.after(100));
    Tmux top("saved.json");
    top.await("\njob ");
    top.press("Enter");
    top.await("\nOpen, oldest first\n +12.0 s +job on thread 9[^\n]*\n +trace_id a{32}\n");
}

TEST(a_hang_in_any_service_shows_from_another_and_leads_to_its_slow_call) {
    const Daemon calm("calm", {"rpc", "900000000000", "7"});
    const ConvoyDaemon busy("busy");
    Tmux top(publish_directory());
    // The long calls of calm put it above busy.
    top.await("^2 services at .*\ncalm +live .*\nbusy +live +rpc +[0-9.]+ +~?[0-9.]+ [^ ]*s ");
    top.press("Enter");
    top.await("^calm .*\nrpc ");
    ASSERT_LACKS(top.screen(), "lock_wait");

    kill(busy.pid(), SIGUSR1);
    const std::string thread = top.await(
        "^calm [^\n]*\nSTUCK busy for [0-9.]+ m?s: holder \"nightly\" on thread ([0-9]+)[^\n]*\n"
        "  sleeping in read on pipe[^\n]*\n  30 threads behind it in rpc/lock_wait");
    const std::string task = "/proc/" + std::to_string(busy.pid()) + "/task/" + thread;
    ck_assert_int_eq(access(task.c_str(), F_OK), 0);
    top.press("Escape");
    top.await("\nbusy +live [^\n]* 31 stuck: holder\n");
    top.press("Home");
    top.press("P");
    top.await("\npid .*\n" + std::to_string(busy.pid()) + " +live [^\n]* 31 stuck: holder\n");

    kill(busy.pid(), SIGUSR2);
    top.await("^busy [^\n]*\nWAS STUCK for [^\n]*\n(  [^\n]*\n)*\n");
    for (const char *key : {"c", "/", "h", "o", "l", "d", "Enter"})
        top.press(key);
    top.await("latest first\n[^\n]* ago  holder \"nightly\"\n\n");
    top.press("Enter");
    top.await("holder \"nightly\"\n +began 20[^\n]* ago\n +on thread " + thread);
}

TEST(a_deadlock_shows_its_cycle_and_is_over_when_the_daemon_is_killed) {
    ConvoyDaemon daemon("d");
    Tmux top(publish_directory());
    kill(daemon.pid(), SIGHUP);
    top.await("\nDEADLOCK for [^\n]*: 2 threads\n(  transfer on thread [^\n]* waits for thread "
              "[0-9]+\n){2}\n");
    daemon.stop(SIGKILL);
    top.await("\nDEAD since [^\n]*\nWAS DEADLOCK ");
    top.press("Escape");
    top.await("^1 service [^\n]*\nDEAD d since [^\n]*\n\n.*\nd +dead +- +- ");
}

TEST(a_worker_that_dies_among_others_is_told_of_with_its_time) {
    const ConvoyDaemon first("d");
    ConvoyDaemon second("d");
    Tmux top(publish_directory());
    top.press("P");
    top.await("\n[0-9]+ +live .*\n[0-9]+ +live ");
    const std::string pid = std::to_string(second.pid());
    second.stop(SIGKILL);
    top.await("\nDEAD since pid " + pid + " last published at 20.*\n" + pid +
              " +dead [^\n]* since 20");
}

TEST(a_daemon_with_no_history_gets_the_latest_window_and_says_when_it_has_gone) {
    ConvoyDaemon daemon("d");
    Tmux top(publish_directory() + "/" + std::to_string(daemon.pid()));
    top.await("^d [^\n]* in the [^\n]*; no history\n.*\nrpc +[1-9]");
    daemon.stop(SIGTERM);
    top.await("\nEXITED [^\n]*20[-0-9]+T.*\nrpc ");
}

TEST(top_follows_a_daemon_through_an_exit_a_stop_a_crash_and_restarts) {
    std::optional<ConvoyDaemon> daemon(std::in_place, "d");
    Tmux top(publish_directory());
    const auto await_live = [&](const std::string &alarms) {
        top.await("^d [^\n]*\n" + alarms + "\n.*\nrpc ");
        top.press("P");
        top.await("\n" + std::to_string(daemon->pid()) + " +live ");
        top.press("P");
    };
    const std::string at_a_time = " [^\n]*20[-0-9]+T[0-9:.]+Z";
    const std::string crash =
        "CRASHED after pid " + std::to_string(daemon->pid()) + "[^\n]*\n(  [^\n]*\n)*";
    await_live("");
    const Daemon other("other", {"other_row", "2000", "7"});
    kill(daemon->pid(), SIGSTOP);
    top.await("^d [^\n]*\nSTOPPED" + at_a_time);
    daemon->stop(SIGKILL);
    top.await("^d [^\n]*\nDEAD" + at_a_time);
    daemon.emplace("d");
    await_live(crash);
    daemon->stop(SIGTERM);
    top.await("^d [^\n]*\nEXITED" + at_a_time + "[^\n]*\n" + crash + "\n");
    ASSERT_LACKS(top.screen(), "other_row");
    daemon.emplace("d");
    await_live(crash);
}

TEST(alarms_that_do_not_fit_are_counted_and_have_a_screen_of_their_own) {
    FakeRun run("d", 7);
    for (uint64_t i = 0; i < 20; i++)
        run.stuck("step" + std::to_string(i), i, (40 - i) * latmet::second);
    write_file("saved.json", run.calls("rpc", 1, millisecond).after(100));
    Tmux top("saved.json");
    top.await("\nSTUCK for 40.0 s: step0 .*\nand 14 more \\(press a\\)\n\npath .*\nrpc ");
    top.press("a");
    top.await("step19 on thread 19");
    top.press("?");
    top.await("\nc +the service's slow calls\n");
}

TEST(a_replay_seeks_both_ways_and_takes_a_longer_window) {
    FakeRun run("d", 7);
    std::string recording;
    for (uint64_t step = 1; step <= 20; step++)
        recording += run.calls("rpc", 100 * step, millisecond).after(10);
    write_file("saved.jsonl", recording);
    Tmux top("--since 1s saved.jsonl");
    top.await("in the 10.0 s up to [^\n]*10:03:20.*\nrpc +200 .*END OF RECORDING");
    top.press("[");
    top.await("10:02:20.*\nrpc +140 .*PAUSED");
    top.press(",");
    top.await("10:02:10.*\nrpc +130 ");
    top.press("w");
    top.press("w");
    top.await("in the 60.0 s up to [^\n]*10:02:10.*\nrpc +105 ");
    top.press("{");
    top.await("10:00:10.000Z, after 10.0 s");
    top.press("]");
    top.press(".");
    top.await("in the 60.0 s up to [^\n]*10:01:20.*\nrpc +55 ");
}

TEST(pausing_holds_the_frame) {
    const ConvoyDaemon daemon("d");
    Tmux top(publish_directory());
    top.await("\nrpc ");
    top.press("Space");
    top.await("PAUSED");
    const std::string held = top.screen();
    kill(daemon.pid(), SIGUSR1);
    await_match([] { return output_of({LATMET_TOOL, "report", publish_directory()}); }, "STUCK");
    ASSERT_TEXT(top.screen(), held);
    top.press("Space");
    top.await("\nSTUCK ");
    // Another window needs new figures, so it ends the pause.
    top.press("Space");
    top.await("PAUSED");
    top.press("w");
    top.await("\n\\? help [^\n]*w window \\(5m\\)");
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
    top.await("trend\nrequest/db [^\n]*\n\n.*esc clear db");
    top.press("Escape");
    top.await("\nflush ");
    top.press("q");
    top.await("^status 0");
}

TEST(a_filter_ignores_case_in_any_script_and_says_why_nothing_is_left) {
    FakeRun run("d", 7);
    run.calls("Запрос", 1, millisecond).calls("db/table_lock", 2, millisecond).add_slow_request();
    write_file("saved.json", run.after(1));
    Tmux top("saved.json");
    top.await("END OF RECORDING");
    top.press("Enter");
    top.await("\ndb\nThis row is a group, with no timer of its own");
    for (const char *key : {"Enter", "/", "з", "А", "Enter"})
        top.press(key);
    top.await("trend\nЗапрос [^\n]*\n\n");
    top.press("c");
    top.await("\nNo slow call has \"зА\" in its path");
    for (const char *key : {"c", "/", "*", "K", "Enter"})
        top.press(key);
    top.await("\nNo timer matches \"\\*K\". A glob must match a whole path");
    const Outcome report = test::run({LATMET_TOOL, "report", "--filter", "*LOCK", "saved.json"});
    ASSERT_CONTAINS(report.out, "\nNo row matches.\n");
    ASSERT_CONTAINS(report.err, "in the same case; the nearest is \"db/table_lock\"");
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
    for (const char *key : {"Enter", "c", "P", "?", "a", "c", "Escape", "Escape"}) {
        top.press(key);
        for (const int size : {1, 2, 5, 12, 300}) {
            top.resize(size, size);
            top.press("Home");
            usleep(30000);
        }
    }
    top.resize(40, 7);
    top.await("\npath [^\n]*▾busy\nrequest [^\n]*\n  db [^\n]*\nEND OF RECORDING");
    top.press("End");
    top.await("▾busy\n  cache [^\n]*\nflush [^\n]*\nEND OF RECORDING");
    // A new order shows its top, and not the row that was chosen.
    top.press("Up");
    top.press("Left");
    top.await("▾max[^\n]*\nflush [^\n]*\nrequest [^\n]*\nEND OF RECORDING");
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
    ASSERT_TEXT(output_of({"grep", "-c", "^alpha ("}, frames), "3\n");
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
        until "$0" top --frames 1 | grep -c ^rpc | grep -qx 2; do sleep 0.1; done
        "$0" top --frames 1 --flat)");
    ASSERT_CONTAINS(outcome.out, "Nothing is publishing; start the daemon with LATMET=publish=on");
    await_match([&] { return outcome.out; },
                "\nalpha +live .*\nbeta +live .*\nalpha \\(.*\nrpc .*\nbeta \\(.*\nrpc ");
}
