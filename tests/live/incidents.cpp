// The alarms and slow calls that report and top show, from snapshots with known calls.
#include "live/scene.hpp"
#include "support/files.hpp"
#include "support/runner.hpp"
#include "tool/view/open_calls.hpp"

using namespace test;
using latmet::second;

namespace {

void add_convoy(FakeRun &run, uint64_t holder) {
    for (uint64_t thread = 100; thread < 130; thread++) {
        run.stuck("rpc", thread, 11 * second);
        run.stuck("rpc/lock_wait", thread, 10 * second).holder = holder;
    }
}

} // namespace

TEST(an_incident_has_its_culprit_its_wait_and_its_victims) {
    FakeRun run("d", 7);
    latmet::tool::OpenCall &holder = run.stuck("holder", 9, 12 * second, "nightly");
    holder.thread_name = "cron";
    holder.state = "sleeping";
    holder.syscall = "read";
    holder.file = "/run/fifo";
    holder.wait = "pipe_read";
    add_convoy(run, 9);
    // This call waits for a thread that is itself a victim, and is not old enough to be stuck.
    latmet::tool::OpenCall &late = run.stuck("flush", 200, second);
    late.holder = 100;
    late.stuck = false;
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 12.0 s: holder \"nightly\" on thread 9 (cron)\n"
                "  sleeping in read on /run/fifo (pipe_read)\n"
                "  30 threads behind it in rpc/lock_wait, for up to 10.0 s\n"
                "  1 thread behind it in flush, for up to 1.00 s\n");
}

TEST(a_full_pool_is_many_calls_in_the_stage_queue) {
    FakeRun run("d", 7);
    for (uint64_t job = 0; job < 120; job++)
        run.stuck("job", 100 + job, (job < 62 ? 12 : 11) * second).stage =
            job < 62 ? "run" : "queue";
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 12.0 s: 62 calls, the oldest job in the stage run on thread 100\n"
                "STUCK for 11.0 s: 58 calls, the oldest job in the stage queue on thread 162\n");
    run.calls("job", 1, second).snapshot.timers.back().open_count = 120;
    run.calls("job/queue", 62, second).snapshot.timers.back().open_count = 58;
    write_file("run.json", run.after(100));
    const std::string report = output_of({LATMET_TOOL, "report", "run.json"});
    const size_t listed = matches_in(report, ", stuck\n").size();
    ASSERT_CONTAINS(report, "and " + std::to_string(120 - listed) + " more\n");
}

TEST(spans_under_a_span_that_has_stages_are_open_calls_and_its_stages_are_not) {
    FakeRun run("d", 7);
    run.stuck("request", 9, 12 * second).stage = "queue";
    for (const auto &[path, open] :
         {std::pair("request", 1), {"request/queue", 1}, {"request/upstream", 3}})
        run.calls(path, 1, second).snapshot.timers.back().open_count = open;
    ck_assert(latmet::tool::count_open_calls(run.snapshot) == 4);
}

TEST(a_blocked_event_loop_is_one_incident_for_as_long_as_its_blocker_is_open) {
    FakeRun run("d", 7);
    for (int i = 0; i < 20; i++) {
        latmet::tool::OpenCall &victim = run.stuck("request", 7, 11 * second, "/cart");
        victim.stage = i % 2 == 0 ? "upstream" : "respond";
        victim.cause = "loop";
        victim.holder = 7;
        victim.holder_in = "handler";
    }
    run.stuck("heartbeat", 7, second).stuck = false;
    latmet::tool::OpenCall &blocker = run.stuck("handler", 7, 9 * second, "/login");
    blocker.stuck = false;
    const std::string victims = "  20 calls behind it in request, for up to 11.0 s\n";
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 11.0 s: behind handler \"/login\" on thread 7\n" + victims);

    // The thread's next handler is not to blame.
    blocker.age_ns = second;
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 11.0 s: 20 calls, the oldest request \"/cart\" in the stage upstream on "
                "thread 7\n  behind thread 7 in handler\n  cause loop\n");

    // The blocker may itself wait for a lock.
    blocker.age_ns = 9 * second;
    blocker.holder = 9;
    run.stuck("backup", 9, 12 * second);
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 12.0 s: backup on thread 9\n" + victims +
                    "  1 thread behind it in handler, for up to 9.00 s\n");
}

TEST(spans_that_share_the_wait_of_their_loop_are_all_counted) {
    FakeRun run("d", 7);
    for (int i = 0; i < 20; i++)
        run.stuck("request", 7, 11 * second).state = "disk";
    ASSERT_TEXT(alarms_in(run.after(100)), "STUCK for 11.0 s: 20 calls, the oldest request on "
                                           "thread 7\n  waiting for a disk\n");
}

TEST(a_slow_stage_is_shown_inside_its_span_whichever_thread_ended_it) {
    FakeRun run("d", 7);
    run.calls("job", 1, 3 * second);
    run.snapshot.slow_calls = {{.path = "job/queue",
                                .thread = 8,
                                .ns = 2 * second,
                                .began_ms = 1000,
                                .id = 2,
                                .parent = 1},
                               {.path = "job",
                                .thread = 9,
                                .ns = 3 * second,
                                .began_ms = 1000,
                                .id = 1,
                                .steps = {{"queue", 1, 2 * second}, {"run", 1, second}}}};
    write_file("run.json", run.after(100));
    const std::string report = output_of({LATMET_TOOL, "report", "run.json"});
    ASSERT_CONTAINS(report, "job on thread 9");
    ASSERT_CONTAINS(report, "2.00 s  job/queue\n");
    ASSERT_LACKS(report, "on thread 8");
}

TEST(with_no_holder_known_a_crowd_is_one_entry_after_the_oldest) {
    FakeRun run("d", 7);
    run.stuck("holder", 9, 12 * second);
    add_convoy(run, 0);
    run.stuck("main_loop", 8, 99 * second).stuck = false;
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 12.0 s: holder on thread 9\n"
                "STUCK for 10.0 s: 30 threads, the oldest rpc/lock_wait on thread 100\n");
}

TEST(a_holder_is_named_though_it_is_not_stuck_or_in_no_call) {
    FakeRun run("d", 7);
    add_convoy(run, 9);
    ASSERT_CONTAINS(alarms_in(run.after(100)),
                    "STUCK for 10.0 s: behind thread 9, which is in no timed call\n  30 threads");
    run.snapshot.uptime_ns = 0;
    run.stuck("main_loop", 9, 99 * second).stuck = false;
    ASSERT_CONTAINS(alarms_in(run.after(100)), "STUCK for 10.0 s: behind main_loop on thread 9\n");
}

TEST(a_cycle_is_a_deadlock_only_once_the_monitor_says_so) {
    FakeRun run("d", 7);
    run.stuck("older", 5, 50 * second);
    run.stuck("debit", 8, 12 * second).holder = 9;
    run.stuck("credit", 9, 11 * second).holder = 8;
    add_convoy(run, 9);
    ASSERT_LACKS(alarms_in(run.after(100)), "DEADLOCK");
    run.snapshot.deadlocks = {{8, 9}};
    ASSERT_TEXT(alarms_in(run.after(100)),
                "DEADLOCK for 12.0 s: 2 threads\n"
                "  debit on thread 8 waits for thread 9\n"
                "  credit on thread 9 waits for thread 8\n"
                "  30 threads behind it in rpc/lock_wait, for up to 10.0 s\n"
                "STUCK for 50.0 s: older on thread 5\n");
}

TEST(the_culprits_stack_comes_first_and_equal_stacks_are_shown_once) {
    FakeRun run("d", 7);
    run.add_convoy_with_stacks();
    const std::string snapshot = run.after(100);
    ASSERT_TEXT(alarms_in(snapshot), "STUCK for 12.0 s: reload on thread 9 (cron)\n"
                                     "  sleeping in read on socket:[61] with peer 10.0.0.7:389\n"
                                     "  stack: read < ldap_result < lookup_group < reload\n"
                                     "  30 threads behind it in rpc/lock_wait, for up to 10.0 s\n"
                                     "  stack of 29 threads: pthread_mutex_lock < get_job < rpc\n"
                                     "  stack of thread 100: pthread_mutex_lock < put_job < rpc\n");
    ASSERT_CONTAINS(output_of({LATMET_TOOL, "report", "-"}, snapshot),
                    "    10.0 s  rpc/lock_wait on thread 101, stuck, behind thread 9\n"
                    "              stack of 29 threads: pthread_mutex_lock < get_job < rpc\n"
                    "    10.0 s  rpc/lock_wait on thread 102, stuck, behind thread 9\n"
                    "    10.0 s  rpc/lock_wait on thread 103");
}

TEST(a_holder_in_no_call_gets_its_name_and_stack_from_a_waiter_and_they_stay_text) {
    FakeRun run("d", 7);
    add_convoy(run, 9);
    run.snapshot.open.back().holder_name = "cron";
    run.snapshot.open.back().holder_stack = {"\x1b[2J", "two\nlines", "libz.so.1+0x1f0", "..."};
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 10.0 s: behind thread 9 (cron), which is in no timed call\n"
                "  stack: \\x1b[2J < two\\nlines < libz.so.1+0x1f0 < ...\n"
                "  30 threads behind it in rpc/lock_wait, for up to 10.0 s\n");
}

TEST(a_crowd_shows_the_cause_and_stack_of_its_oldest_and_then_its_commonest_stacks) {
    FakeRun run("d", 7);
    latmet::tool::OpenCall &oldest = run.stuck("job", 9, 12 * second);
    oldest.stack = {"spin"};
    oldest.cause = "cpu";
    oldest.cpu_ns = 11 * second;
    uint64_t thread = 100;
    for (const char *function : {"a", "b", "b", "c", "c", "c", "d"})
        run.stuck("job", thread++, 11 * second).stack = {function};
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 12.0 s: 8 threads, the oldest job on thread 9\n"
                "  cause cpu: 11.0 s on a CPU\n"
                "  stack of thread 9: spin\n"
                "  stack of 3 threads: c\n"
                "  stack of 2 threads: b\n"
                "  and 2 more stacks\n");
}

TEST(a_deadlock_shows_the_stack_of_each_thread) {
    FakeRun run("d", 7);
    run.stuck("debit", 8, 12 * second).holder = 9;
    run.snapshot.open[0].stack = {"lock", "debit"};
    run.snapshot.open[0].holder_stack = {"lock", "audit"};
    run.snapshot.deadlocks = {{8, 9}};
    ASSERT_CONTAINS(alarms_in(run.after(100)), "waits for thread 8\n"
                                               "  stack of thread 9: lock < audit\n"
                                               "  stack of thread 8: lock < debit\n");
}

TEST(a_slow_call_shows_its_holders_stack_and_then_its_own_once) {
    FakeRun run("d", 7);
    run.add_slow_request();
    for (latmet::tool::SlowCall &call : run.snapshot.slow_calls) {
        call.holder = 4;
        call.holder_in = "";
        call.holder_name = "cron";
        call.holder_stack = {"fsync", "rotate"};
        call.stack = {"lock", "render"};
        call.stack_seen = "7/8";
    }
    ASSERT_CONTAINS(output_of({LATMET_TOOL, "report", "-"}, run.after(100)),
                    "              behind thread 4 (cron)\n"
                    "              stack of thread 4: fsync < rotate\n"
                    "              stack in 7 of 8 observations: lock < render\n"
                    "              800 ms  request/render\n"
                    "                sleeping in futex, behind thread 4 (cron)\n"
                    "              60.0 ms  db");
}

TEST(spans_of_one_thread_are_counted_as_calls_and_hide_nothing) {
    FakeRun run("d", 7);
    for (uint64_t age = 20; age > 17; age--)
        run.stuck("upstream", 9, age * second);
    run.stuck("handler", 9, 12 * second).state = "running";
    ASSERT_TEXT(alarms_in(run.after(100)),
                "STUCK for 20.0 s: 3 calls, the oldest upstream on thread 9\n"
                "STUCK for 12.0 s: handler on thread 9\n  running\n");
}

TEST(workers_that_hang_alike_are_one_entry_and_keep_their_threads_apart) {
    FakeRun first("d", 7);
    FakeRun second_worker("d", 8);
    first.stuck("fetch", 1, 12 * second);
    second_worker.stuck("fetch", 1, 13 * second);
    ASSERT_TEXT(alarms_in(first.after(100) + second_worker.after(100)),
                "STUCK for 13.0 s: 2 threads, the oldest fetch on thread 1 of pid 8\n");
}

TEST(snapshots_saved_in_a_directory_are_not_taken_for_dead_daemons) {
    FakeRun run("d", 7);
    run.stuck("fetch", 9, 12 * second);
    write_file("7.json", run.after(100));
    for (const Command &command :
         {Command{LATMET_TOOL, "report", "."}, Command{LATMET_TOOL, "top", "--frames=1", "."}})
        ASSERT_TEXT(lines_of(output_of(command)).at(1), "STUCK for 12.0 s: fetch on thread 9");
}

TEST(a_report_breaks_a_slow_call_down_once) {
    FakeRun run("d", 7);
    run.add_slow_request();
    const std::string report = output_of({LATMET_TOOL, "report", "-"}, run.after(100));
    ASSERT_TEXT(report.substr(report.find("Slow calls")),
                "Slow calls, latest first:\n"
                "    900 ms  2027-01-05T10:00:00.000Z  request \"GET /cart\" on thread 9 (worker)\n"
                "              cause waiting: 5.00 ms on a CPU, 895 ms blocked\n"
                "              800 ms  request/render\n"
                "                sleeping in futex, behind thread 4 in reload\n"
                "              60.0 ms  db, 3 calls\n"
                "              40.0 ms  outside these steps\n");
}

TEST(a_report_shows_each_trace_id_on_a_line_of_its_own) {
    const std::string stuck_id(32, 'a');
    const std::string slow_id(32, 'b');
    FakeRun run("d", 7);
    run.stuck("fetch", 9, 12 * second).trace_id = stuck_id;
    run.add_slow_request();
    for (latmet::tool::SlowCall &call : run.snapshot.slow_calls)
        call.trace_id = slow_id;
    const std::string report = output_of({LATMET_TOOL, "report", "-"}, run.after(100));
    ASSERT_CONTAINS(report, "fetch on thread 9\n  trace_id " + stuck_id + "\n");
    ASSERT_CONTAINS(report, "fetch on thread 9, stuck\n              trace_id " + stuck_id + "\n");
    ASSERT_CONTAINS(report, "(worker)\n              trace_id " + slow_id + "\n");
    ck_assert_uint_eq(report.find(slow_id), report.rfind(slow_id));
}

TEST(slow_calls_that_claim_to_be_inside_each_other_are_still_listed) {
    FakeRun run("d", 7);
    run.add_slow_request();
    run.snapshot.slow_calls[1].parent = run.snapshot.slow_calls[0].id;
    ASSERT_CONTAINS(output_of({LATMET_TOOL, "report", "-"}, run.after(1)), "request/render");
}
