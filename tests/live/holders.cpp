// Incidents whose culprit is a reader, one of several holders, or in another process.
#include "live/scene.hpp"
#include "support/build.hpp"
#include "support/runner.hpp"
#include "tool/view/episodes.hpp"

using namespace test;
using latmet::second;

namespace {

// A worker whose main thread waits for a lock of another process.
std::string worker_behind(uint64_t pid, uint64_t holder_pid, uint64_t holder) {
    FakeRun run("d", pid);
    latmet::tool::OpenCall &call = run.stuck("lock", pid, 10 * second);
    call.holder = holder;
    call.holder_pid = holder_pid;
    call.holder_name = "backup";
    return run.after(100);
}

size_t incidents_in(const std::string &text) {
    return matches_in(text, "STUCK").size();
}

// Waits until the report of the daemons matches, and checks that each view has that one incident.
void await_one_incident(const std::string &pattern) {
    const auto report = [] { return run({LATMET_TOOL, "report", publish_directory()}).out; };
    await_match(report, pattern);
    const std::string again = report();
    ck_assert_msg(incidents_in(again) == 1, "%s", again.c_str());
    const std::string top = output_of({LATMET_TOOL, "top", "--frames=1", publish_directory()});
    ck_assert_msg(incidents_in(top) == 1, "%s", top.c_str());
    const std::string page =
        output_of({LATMET_TOOL, "export", "--format=html", publish_directory()});
    ck_assert_uint_eq(matches_in(page, R"("kind":"stuck","is_current")").size(), 1);
}

void expect_one_incident_of_workers(const char *kind) {
    if (is_instrumented())
        skip("the checker does not follow a lock between processes");
    const Process daemon(
        {"env", "LATMET=log=none; period=20ms; stuck=50ms; publish=" + publish_directory(),
         PREFORK_DAEMON, kind});
    const std::string holder = await_match([&] { return daemon.out(); }, "([0-9]+)\n");
    await_one_incident("STUCK for [^\n]*: request/save on thread " + holder + " [^\n]* of pid " +
                       holder +
                       "\n(  [^\n]*\n)*  2 threads of 2 processes behind it in request/lock");
}

} // namespace

TEST(a_hung_reader_with_a_writer_and_more_readers_behind_it_is_one_incident) {
    const Daemon daemon("stuck=50ms");
    const auto await_call = [](const std::string &path) {
        await_match(
            [] {
                return run({LATMET_TOOL, "report", publish_directory()}).out;
            },
            "request/" + path + " in [^\n]*stuck");
    };
    const Process hung({DRIVE, "socket", "scan 900000"});
    await_call("scan/peer");
    const Process writer({DRIVE, "socket", "reload"});
    await_call("reload/catalog_lock");
    const Process readers[] = {Process({DRIVE, "socket", "scan 0"}),
                               Process({DRIVE, "socket", "scan 0"})};
    await_one_incident("STUCK for [^\n]*: request/scan/peer in \"scan 900000\"[^\n]*\n[^\n]*\n"
                       "  2 threads behind it in request/scan/catalog_lock[^\n]*\n"
                       "  1 thread behind it in request/reload/catalog_lock");
}

TEST(a_file_lock_is_one_episode_whether_or_not_its_holder_was_seen_with_the_waiter) {
    using namespace latmet::tool;
    FakeRun waiter("d", 8);
    waiter.stuck("lock", 8, 10 * second).holder_pid = 7;
    FakeRun holder("d", 7);
    holder.stuck("save", 7, 11 * second);
    const SeenRun waiting{&waiter.snapshot, 0, false};
    std::vector<Episode> episodes = episodes_in({waiting});
    for (const Episode &episode : episodes_in({waiting, {&holder.snapshot, 0, false}}))
        add_episode(episodes, episode);
    ck_assert_uint_eq(episodes.size(), 1);
    ASSERT_CONTAINS(episodes[0].alarm.title(), "save");
}

TEST(workers_that_queue_on_a_shared_mutex_are_one_incident) {
    expect_one_incident_of_workers("mutex");
}

TEST(workers_that_queue_on_flock_are_one_incident) {
    expect_one_incident_of_workers("flock");
}

TEST(workers_that_queue_on_fcntl_are_one_incident) {
    expect_one_incident_of_workers("fcntl");
}

TEST(a_chain_of_holders_is_followed_into_another_process_and_on_within_it) {
    FakeRun run("d", 7);
    run.stuck("save", 70, 11 * second).holder = 71;
    run.stuck("flush", 71, 12 * second);
    ASSERT_TEXT(alarms_in(worker_behind(6, 7, 70) + run.after(100)),
                "STUCK for 12.0 s: flush on thread 71 of pid 7\n"
                "  1 thread of pid 6 behind it in lock, for up to 10.0 s\n"
                "  1 thread of pid 7 behind it in save, for up to 11.0 s\n");
}

TEST(the_culprit_in_a_process_with_a_file_lock_is_its_oldest_stuck_call_and_is_doubtful) {
    FakeRun run("d", 7);
    run.stuck("main_loop", 7, 99 * second).stuck = false;
    latmet::tool::OpenCall &save = run.stuck("save", 70, 12 * second);
    ASSERT_TEXT(alarms_in(run.after(100) + worker_behind(8, 7, 0)),
                "STUCK for 12.0 s: save on thread 70 of pid 7\n"
                "  its process holds a file lock, which any of its threads may have taken\n"
                "  1 thread of pid 8 behind it in lock, for up to 10.0 s\n");
    save.stuck = false;
    ASSERT_CONTAINS(alarms_in(run.after(100) + worker_behind(8, 7, 0)),
                    "STUCK for 10.0 s: behind pid 7 (backup)\n");
}

TEST(a_holder_that_publishes_nothing_still_joins_its_victims) {
    ASSERT_TEXT(alarms_in(worker_behind(8, 7, 0) + worker_behind(9, 7, 0)),
                "STUCK for 10.0 s: behind pid 7 (backup)\n"
                "  2 threads of 2 processes behind it in lock, for up to 10.0 s\n");
    ASSERT_CONTAINS(alarms_in(worker_behind(8, 7, 70)), ": behind thread 70 (backup) of pid 7\n");
}

TEST(a_process_with_the_holders_pid_on_another_host_is_not_the_culprit) {
    FakeRun run("d", 7);
    run.snapshot.source.host = "elsewhere";
    run.stuck("save", 7, 12 * second);
    ASSERT_TEXT(alarms_in(run.after(100) + worker_behind(8, 7, 7)),
                "STUCK for 10.0 s: behind thread 7 (backup) of pid 7\n"
                "  1 thread of pid 8 behind it in lock, for up to 10.0 s\n"
                "STUCK for 12.0 s: save on thread 7 of pid 7\n");
}

TEST(a_cycle_of_processes_is_one_incident) {
    ck_assert_uint_eq(incidents_in(alarms_in(worker_behind(7, 8, 8) + worker_behind(8, 7, 7))), 1);
}

TEST(a_merged_snapshot_keeps_the_two_ends_of_a_wait_together) {
    FakeRun run("d", 7);
    run.stuck("save", 7, 12 * second);
    const std::string merged =
        output_of({LATMET_TOOL, "merge", "-"}, run.after(100) + worker_behind(8, 7, 0));
    ASSERT_CONTAINS(alarms_in(merged), "1 thread behind it in lock");
    ck_assert_uint_eq(incidents_in(alarms_in(merged)), 1);
}

TEST(a_holders_label_and_the_number_of_holders_are_shown_as_text) {
    FakeRun run("d", 7);
    latmet::tool::OpenCall &call = run.stuck("pool", 8, 10 * second);
    call.holder = 9;
    call.holder_in = "export";
    call.holder_label = "two\nlines";
    call.holders = 3;
    const std::string snapshot = run.after(100);
    ASSERT_CONTAINS(alarms_in(snapshot),
                    ": behind export \"two\\nlines\" on thread 9\n  it is one of 3 holders\n");
    ASSERT_CONTAINS(output_of({LATMET_TOOL, "report", "-"}, snapshot),
                    "behind thread 9 in export \"two\\nlines\", one of 3 holders\n");
}
