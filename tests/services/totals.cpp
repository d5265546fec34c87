// Totals that outlive workers, and which runs shard them.
#include "services/stage.hpp"

#include <csignal>

using namespace test;

TEST(workers_that_never_tick_are_counted_exactly_in_every_command) {
    const std::string slow = "limit=50ms; log=none";
    Process recorder(latmet_command({"record", "--interval=5ms", "-o", "day", "pub/actor"}));
    act("workers 30 4 calls 39 1000 calls 1 100000 count 2", slow);
    ck_assert(eventually(
        [] { return read_file_or_empty("day").find(R"("count":1200,)") != std::string::npos; }));
    recorder.stop(SIGINT);
    printed({"merge", "-o", "merged", "pub/actor"});
    for (const char *target : {"pub/actor", "pub", "day", "merged"}) {
        ASSERT_TEXT(rows("count,slow_count,total,min,max", {target}),
                    "call,1200,30,4170000000,1000000,100000000");
        ck_assert_double_eq_tol(cell("call", "p99", {target}), 1e8, 1e6);
    }
    const Outcome check = test::latmet(
        {"check", R"(--fail-if=count != 1200 || counter("events") != 60)", "pub/actor"});
    ck_assert_int_eq(check.status, 0);
    ASSERT_CONTAINS(check.err, "actor is not running");
    ASSERT_CONTAINS(printed({"export", "--format=prometheus", "pub/actor"}),
                    "timer=\"call\"} 1200\n");
    ASSERT_TEXT(states(), "exited");
}

TEST(the_rate_of_recycled_workers_is_over_the_life_of_the_service) {
    // Each of four is followed by another after 12 s, for 3 minutes, at 25 calls a second.
    const Process master(actor("at 1700000000 tick touch up await never"));
    await_file("up");
    for (int second = 0; second < 180; second += 12)
        act("at " + std::to_string(1700000000 + second) +
            " workers 4 4 calls 1 1 skip 12 calls 299 1");
    ASSERT_NEAR(cell("call", "count", {"pub/actor"}), 18000);
    ck_assert_double_eq_tol(cell("call", "rate", {"--since=1h", "pub/actor"}), 100, 2);
}

TEST(a_services_files_are_bounded_however_its_workers_end) {
    const Process master(actor("tick touch up await never"));
    await_file("up");
    for (const char *end : {"", "flush _exit", "tick _exit", "tick crash"}) {
        const uint64_t before = total_calls();
        ASSERT_TEXT(act(std::string("workers 60 1 calls 3 1 ") + end), "");
        ck_assert_uint_eq(total_calls(), before + 180);
        ck_assert_uint_le(service_files(".share").size(), 10);
        ck_assert_uint_le(files_in("pub").size(), 1 + 2 * 11);
    }
}

TEST(a_run_that_ends_without_a_flush_loses_only_what_came_after_its_last_tick) {
    act("calls 5 1 tick calls 2 1 _exit");
    ck_assert_uint_eq(total_calls(), 5);
    ASSERT_TEXT(states(), "dead");
}

TEST(a_flush_is_a_clean_end_until_the_run_goes_on_working) {
    act("calls 5 1 flush tick _exit");
    ASSERT_TEXT(states(), "exited");
    act("calls 5 1 flush calls 1 1 tick crash");
    ASSERT_TEXT(states(), "dead");
}

TEST(a_restart_joins_only_soon_after_a_crash) {
    act("at 1700000000 calls 1 1");
    act("at 1700000002 calls 10 1 tick crash");
    ck_assert_uint_eq(total_calls(), 10);
    act("at 1700000010 calls 100 1 tick crash");
    ck_assert_uint_eq(total_calls(), 110);
    const std::string run = the_service().total.source.run;
    act("at 1700000030 calls 1000 1");
    ck_assert_uint_eq(total_calls(), 1000);
    ck_assert(the_service().total.source.run != run);
    ASSERT_NEAR(cell("call", "count", {"--since=1h", "pub"}), 1111);
}

TEST(workers_that_execute_their_masters_program_belong_together_across_a_pause) {
    act("workers 3 1 exec calls 1 1 sleep 20");
    ck_assert_uint_eq(total_calls(), 3);
}

TEST(workers_that_start_at_once_after_a_clean_stop_begin_one_new_total) {
    act("calls 1 1");
    act("sleep 20 workers 8 8 sleep 30 calls 10 1 tick sleep 20");
    ck_assert_uint_eq(total_calls(), 80);
}

TEST(a_pid_means_its_run_and_live_workers_can_be_told_apart) {
    Process first(actor("calls 1 1 tick touch first await never"));
    await_file("first");
    const Process second(actor("calls 10 1 tick touch second await never"));
    await_file("second");
    act("calls 100 1");
    const std::string pid = "pub/" + std::to_string(second.pid());
    ASSERT_TEXT(rows("count", {pid}), "call,10");
    const Outcome all =
        test::latmet({"report", "--format=csv", "--columns=count", pid, "pub/actor", "pub/."});
    ASSERT_CONTAINS(all.out, "call,111\n");
    ASSERT_CONTAINS(all.err, "counts once");
    ASSERT_TEXT(rows("count,count_min,count_max", {"--across=count", "pub/actor"}),
                "call,111,1,10");
    ASSERT_CONTAINS(printed({"report", "--by-source", "pub/actor"}), std::to_string(first.pid()));
}

TEST(only_a_crash_that_ended_the_service_shows_its_open_calls) {
    act("calls 1 1 open tick crash");
    ASSERT_NEAR(cell("open", "open", {"pub"}), 1);
    act("calls 1 1");
    ASSERT_NEAR(cell("open", "open", {"pub"}), 0);
}

TEST(labels_and_slow_calls_outlive_their_workers) {
    act("workers 20 1 labelled checkout", "log=none; limit=0s");
    const latmet::tool::Snapshot total = the_service().total;
    ck_assert(!service_files(".past").empty());
    ck_assert_uint_eq(total.slow_calls.size(), 20);
    ASSERT_TEXT(total.slow_calls.front().label, "checkout");
    ck_assert_uint_eq(total.timers.at(0).slowest.size(), 8);
}

TEST(a_run_that_comes_back_after_publishing_was_off_counts_once) {
    act("set publish=pub calls 1 1 tick set publish=off calls 10 1 set publish=pub tick calls 100 "
        "1",
        "publish=default");
    ck_assert_uint_eq(total_calls(), 111);
}

TEST(a_run_takes_its_figures_along_to_a_new_name) {
    act("calls 1 1 tick set name=renamed calls 10 1 tick");
    ASSERT_TEXT(rows("count", {"pub"}), "call,11");
    ASSERT_TEXT(the_service().name, "renamed");
}

TEST(a_recording_has_the_last_calls_before_a_restart) {
    Process daemon(actor("calls 1 1 tick touch up await go calls 10 1"));
    await_file("up");
    Process recorder(latmet_command({"record", "--interval=1h", "-o", "day", "pub/actor"}));
    ck_assert(eventually([] { return !read_file_or_empty("day").empty(); }));
    write_file("go", "");
    daemon.wait();
    act("sleep 20 calls 100 1");
    recorder.stop(SIGINT);
    ASSERT_TEXT(rows("count", {"day"}), "call,111");
}

TEST(ended_services_are_removed_oldest_first_and_live_ones_never) {
    const Process lasting(actor("calls 1 1 tick touch up await never", "name=lasting"));
    await_file("up");
    for (int i = 10; i < 50; i++)
        act("calls 1 1 sleep 5 tick crash", "name=job" + std::to_string(i));
    const std::string listed = printed({"list", "pub"});
    ck_assert_uint_le(files_in("pub").size(), size_t{3} * (1 + 1 + 32));
    ASSERT_CONTAINS(listed, "lasting");
    ASSERT_CONTAINS(listed, "job20");
    ASSERT_LACKS(listed, "job12");
}

TEST(a_job_that_runs_again_and_again_leaves_a_bounded_history) {
    for (int i = 0; i < 90; i++)
        act("at " + std::to_string(time(nullptr) - 9000 + time_t{i} * 100) + " calls 1 1");
    ck_assert_uint_le(files_in(service_directory).size(), 2 * 66 + 2);
    ASSERT_NEAR(cell("call", "count", {"--since=950s", "pub"}), 10);
}
