// Real daemons that publish through the monitor.
#include "library/published.hpp"
#include "programs/subject.hpp"

#include <csignal>
#include <sys/stat.h>

using namespace test;

namespace {

const std::string publishing = "log=stderr; interval=off; limit=off; period=10ms; publish=";

bool comes_to_be(const std::string &stem, const std::string &state) {
    return eventually([&] { return state_of("runs", stem, 10 * latmet::millisecond) == state; });
}

// Runs the subject with a directory that is unusable until `mend` has run. Gives what it logged.
std::string log_of_interruption(const std::string &spoil, const std::string &mend) {
    return output_with_private_mounts("mkdir runs; mount -t tmpfs -o size=256k none runs\n" +
                                      spoil + "\nLATMET='" + publishing +
                                      R"(runs' "$subject" work 2>log &
        until_true test -s log
        sleep 0.2
        )" + mend + R"(
        has_calls() { grep -qs '"path":"serve","count":[1-9]' runs/*.json; }
        until_true has_calls
        touch stop; wait $!; cat log; ls -A runs -I subject.0.service)");
}

} // namespace

TEST(both_threads_of_a_deadlock_are_in_the_log_and_the_published_snapshot) {
    const Process daemon(subject("deadlock", publishing + "runs; stuck=50ms; burst=100"));
    ck_assert(eventually([&] { return lines_of(daemon.out()).size() == 2; }));
    for (const std::string &line : lines_of(daemon.out())) {
        const std::string label = line.substr(0, line.find(' '));
        const std::string thread = line.substr(label.size() + 1);
        const std::string logged =
            std::string(" thread=").append(thread).append(" label=\"").append(label);
        const std::string listed = std::string(R"({"path":"transfer/lock","label":")")
                                       .append(label)
                                       .append(R"(","thread":)")
                                       .append(thread);
        ck_assert(eventually([&] { return count_in(daemon.err(), logged) != 0; }));
        ck_assert(eventually([&] { return count_in(published_in("runs"), listed) == 1; }));
    }
    ASSERT_CONTAINS(daemon.err(), "Still running in transfer/lock: usec=");
}

TEST(a_reader_tells_live_from_stopped_from_dead) {
    Process daemon(subject("work", publishing + "runs"));
    ck_assert(eventually([] { return !stems_in("runs").empty(); }));
    const std::string stem = stems_in("runs")[0];
    ck_assert(comes_to_be(stem, "live"));
    kill(daemon.pid(), SIGSTOP);
    ck_assert(comes_to_be(stem, "stopped"));
    kill(daemon.pid(), SIGCONT);
    ck_assert(comes_to_be(stem, "live"));
    daemon.stop(SIGKILL);
    ASSERT_TEXT(state_of("runs", stem), "dead");
}

TEST(each_worker_of_a_master_with_a_monitor_starts_its_own_and_publishes_its_own_calls) {
    Process master(subject("workers", publishing + "runs"));
    ck_assert(eventually([] {
        const std::string published = published_in("runs");
        return count_in(published, R"({"path":"request","count":2000,)") == 3 &&
               count_in(published, R"({"path":"forks","value":3})") == 1;
    }));
    write_file("stop", "");
    const Outcome outcome = master.wait();
    ck_assert_int_eq(outcome.status, 0);
    ASSERT_TEXT(outcome.err, "");
    ck_assert_uint_eq(run_files_in("runs").size(), 0);
}

TEST(the_monitor_keeps_no_process_alive_whose_own_threads_have_ended) {
    output_of(subject("leave", publishing + "runs; report=report.json"));
    ASSERT_CONTAINS(read_file("report.json"), R"({"path":"request","count":1000,)");
    ck_assert_uint_eq(run_files_in("runs").size(), 0);
}

TEST(a_process_that_ends_within_a_period_leaves_only_its_share_and_only_if_it_has_calls) {
    output_of(subject("nothing", "log=none; publish=runs; period=1h"));
    ck_assert_int_ne(access("runs", F_OK), 0);
    output_of(subject("record", "log=none; publish=runs; period=1h"));
    ck_assert_uint_eq(files_in("runs").size(), 1);
    ck_assert_uint_eq(run_files_in("runs").size(), 0);
}

TEST(of_two_daemons_with_one_pid_only_the_killed_one_is_dead) {
    const Command command =
        unshared({"--pid", "--fork", "--kill-child"}) + subject("work", publishing + "runs");
    Process first(command);
    ck_assert(eventually([] { return stems_in("runs").size() == 1; }));
    const std::string killed = stems_in("runs")[0];
    Process second(command);
    ck_assert(eventually([] { return stems_in("runs").size() == 2; }));
    ck_assert_uint_eq(count_in(published_in("runs"), R"("pid":1,)"), 2);

    first.stop(SIGKILL);
    ck_assert(comes_to_be(killed, "dead"));
    ck_assert(comes_to_be(stems_in("runs")[stems_in("runs")[0] == killed ? 1 : 0], "live"));
    write_file("stop", "");
    ck_assert_int_eq(second.wait().status, 0);
    ck_assert(stems_in("runs") == std::vector{killed});
}

TEST(a_full_directory_gives_one_line_and_publishing_resumes) {
    const std::string log =
        log_of_interruption("head -c 1M /dev/zero >runs/filler 2>errors || true", "rm runs/filler");
    ck_assert_uint_eq(lines_of(log).size(), 1);
    ASSERT_CONTAINS(log, "/runs: No space left on device\n");
}

TEST(a_read_only_directory_gives_one_line_and_publishing_resumes) {
    const std::string log =
        log_of_interruption("mount -o remount,bind,ro runs", "mount -o remount,bind,rw runs");
    ck_assert_uint_eq(lines_of(log).size(), 1);
    ASSERT_CONTAINS(log, "/runs: Read-only file system\n");
}

TEST(the_default_directory_is_private_and_never_a_link) {
    const std::string text = output_with_private_mounts(R"(
        mount -t tmpfs none /dev/shm; mkdir elsewhere; ln -s "$PWD/elsewhere" /dev/shm/latmet-0
        LATMET=')" + publishing + R"(on' "$subject" work 2>log &
        until_true test -s log
        rm /dev/shm/latmet-0
        until_true compgen -G '/dev/shm/latmet-0/subject.*.json' >found
        touch stop; wait $!; cat log; stat -c %a /dev/shm/latmet-0; ls -A elsewhere)");
    ASSERT_TEXT(
        text, "latmet: cannot publish to /dev/shm/latmet-0: it is a link, or no directory\n700\n");
}

TEST(a_daemon_that_closes_its_descriptors_and_drops_privileges_moves_to_its_new_users_directory) {
    if (geteuid() != 0)
        skip("only root can drop privileges");
    chmod(".", 0755);
    const std::string text = output_with_private_mounts(R"(
        mount -t tmpfs none /dev/shm; mkdir /dev/shm/latmet-4242
        LATMET=')" + publishing + R"(on' "$subject" daemon 2>log &
        until_true compgen -G '/dev/shm/latmet-0/*.json' >found
        touch go
        until_true grep -qs 'another user' log
        rmdir /dev/shm/latmet-4242
        has_both() { grep -qs 'before.*after' /dev/shm/latmet-4242/*.json; }
        until_true has_both
        flock -ns /dev/shm/latmet-4242/*.lock true || echo the new lock is held
        flock -ns /dev/shm/latmet-0/*.lock echo the old lock is free
        touch stop; wait $!; ls -A /dev/shm/latmet-4242 -I subject.4242.service)");
    ASSERT_TEXT(text, "the new lock is held\nthe old lock is free\n");
}
