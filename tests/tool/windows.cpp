// Windows of a recording: --since and --until, and the columns rate and busy.
#include "tool/fixture.hpp"

using namespace test;

namespace {

// 100 calls of 50 ms, a minute idle, and 100 calls of 1 ms.
std::string idle_minute() {
    KnownRun run;
    std::string recording = run.at(0).json();
    recording += run.call("x", 50 * millisecond, 100).count("hits", 5).at(10).json();
    recording += run.at(70).json();
    write_file("idle", recording + run.call("x", millisecond, 100).count("hits", 2).at(80).json());
    return "idle";
}

// Ten calls a second for three seconds.
std::string steady(KnownRun run, uint64_t first_s = 0) {
    std::string recording = run.at(first_s).json();
    for (uint64_t s = first_s + 1; s <= first_s + 3; s++)
        recording += run.call("x", 50 * millisecond, 10).at(s).json();
    return recording;
}

} // namespace

TEST(busy_shows_a_hang_while_it_lasts_and_not_again) {
    write_file("story", shell("LATMET=log=none subject story").out);
    const auto window = [](const char *since, const char *until) {
        return rows("count,open,oldest_open,busy", {"--since", since, "--until", until, "story"});
    };
    ASSERT_TEXT(window("4s", "3s"), "req,1,1,800000000,1.1 req/db,1,1,200000000,0.4");
    ASSERT_TEXT(window("3s", "2s"), "req,0,1,1800000000,1 req/db,0,1,1200000000,1");
    ASSERT_TEXT(window("2s", "1s"), "req,1,0,,0.5 req/db,1,0,,0.3");
    ASSERT_TEXT(window("1s", "0s"), "req,0,0,,0 req/db,0,0,,0");
    ASSERT_TEXT(rows("total,self", {"story"}),
                "req,2600000000,900000000 req/db,1700000000,1700000000");
}

TEST(busy_is_never_negative) {
    KnownRun run;
    run.timer("x").open_count = 1;
    run.timer("x").open_ns = 5 * second;
    const std::string open = run.at(5).json();
    run.timer("x").open_count = 0;
    run.timer("x").open_ns = 0;
    write_file("cancelled", open + run.at(6).json());
    ASSERT_TEXT(rows("busy", {"--since", "1s", "cancelled"}), "x,0");
}

TEST(an_idle_window_has_no_mean) {
    const std::string file = idle_minute();
    ASSERT_TEXT(rows("count,mean,rate", {"--since", "70s", "--until", "10s", file}), "x,0,,0");
    ASSERT_TEXT(rows("count,mean,rate,p99", {"--since", "10s", file}), "x,100,1000000,10,1003520");
    ASSERT_TEXT(rows("count,mean", {file}), "x,200,25500000");
}

TEST(a_window_takes_iso_times_in_any_zone) {
    const std::string file = idle_minute();
    for (const char *since : {"2027-01-05T10:01:10Z", "2027-01-05 11:01:10.5+01:00",
                              "20270105T050110-05", "2027-01-05T10:01Z"})
        ASSERT_TEXT(rows("total", {"--since", since, file}), "x,100000000");
    ASSERT_TEXT(rows("total", {"--until", "2027-01-05T10:00:10Z", file}), "x,5000000000");
    setenv("TZ", "EET-2", 1);
    ASSERT_TEXT(rows("total", {"--since", "2027-01-05T12:01:10", file}), "x,100000000");
}

TEST(a_window_applies_to_every_command) {
    const std::string file = idle_minute();
    ASSERT_CONTAINS(printed({"report", "--since=10s", file}), "in the 10.0 s up to");
    ASSERT_CONTAINS(printed({"report", "--since=10s", file}), " 2  hits\n");
    ASSERT_CONTAINS(printed({"merge", "--since=10s", file}), "\"total_ns\":100000000,");
    ASSERT_TEXT(printed({"export", "--format=folded", "--since=10s", file}), "x 100000000\n");
    ASSERT_CONTAINS(printed({"check", "--fail-if=mean>2ms", "--since=10s", file}), "ok");
    ASSERT_TEXT(printed({"diff", "--format=csv", "--columns=old_count,new_count", "--since=10s",
                         file, file}),
                "path,old_count,new_count\nx,100,100\n");
}

TEST(durations_work_on_a_pipe) {
    idle_minute();
    ASSERT_TEXT(shell("gzip -c idle | TMPDIR=. latmet export --format folded --since 10s -").out,
                "x 100000000\n");
    ASSERT_LACKS(output_of({"ls"}), "latmet-");
}

TEST(merged_windows_of_one_run_add_up) {
    const std::string file = idle_minute();
    printed({"merge", "--until=10s", "-o", "before", file});
    printed({"merge", "--since=10s", "-o", "after", file});
    ASSERT_TEXT(rows("count,mean,rate", {"before", "after"}), "x,200,25500000,");
}

TEST(a_restart_gives_two_runs_added_and_no_negative_window) {
    write_file("day", steady(KnownRun("d", 7, 0)) + steady(KnownRun("d", 7, 4)));
    ASSERT_TEXT(rows("count,sources", {"--across", "count", "day"}), "x,60,2");
    ASSERT_TEXT(rows("count,rate,busy", {"--since", "6s", "day"}), "x,50,10,0.5");
    ASSERT_TEXT(rows("count,rate,busy",
                     {"--since", "2027-01-05T10:00:02Z", "--until", "2027-01-05T10:00:05Z", "day"}),
                "x,20,10,0.5");
    ASSERT_TEXT(rows("count", {"--since", "1s", "day"}), "x,10");
}

TEST(the_rates_of_workers_add_up) {
    write_file("both", steady(KnownRun("d", 1)) + steady(KnownRun("d", 2)));
    ASSERT_TEXT(rows("count,rate,busy", {"--since", "2s", "both"}), "x,40,20,1");
}

TEST(a_successor_that_starts_before_the_old_run_ends_lengthens_the_window) {
    write_file("relay", steady(KnownRun("d", 1, 0)) + steady(KnownRun("d", 2, 2)));
    ASSERT_TEXT(rows("count,rate,busy", {"relay"}), "x,60,12,0.6");
    ASSERT_TEXT(rows("count,rate,busy", {"--since", "4s", "relay"}), "x,50,12.5,0.625");
}

TEST(workers_that_publish_at_different_moments_share_one_window) {
    write_file("first", steady(KnownRun("d", 1, 0), 100));
    write_file("second", steady(KnownRun("d", 2, 1), 100));
    ASSERT_TEXT(rows("count,rate", {"--since", "2s", "first", "second"}), "x,40,20");
}

TEST(the_rates_of_workers_add_up_though_their_windows_differ_in_length) {
    KnownRun early("d", 1);
    KnownRun late("d", 2);
    early.snapshot.period_ns = late.snapshot.period_ns = second;
    write_file("both", steady(early, 100) + steady(late, 101));
    ASSERT_TEXT(rows("count,rate,busy", {"--since", "2s", "both"}), "x,30,20,1");
}

TEST(a_worker_that_ended_or_began_in_the_window_counts_for_its_part) {
    KnownRun old("d", 1);
    KnownRun young("d", 2, 103);
    old.snapshot.period_ns = young.snapshot.period_ns = second;
    write_file("both", steady(old, 100) + steady(young));
    ASSERT_TEXT(rows("count,rate,busy", {"--since", "5s", "both"}), "x,50,10,0.5");
}

TEST(calls_from_before_a_recording_are_in_no_window) {
    KnownRun old;
    write_file("late", steady(old.call("x", 1, 1000), 7200));
    ASSERT_TEXT(rows("count,rate", {"--since", "1h", "late"}), "x,30,10");
    ASSERT_TEXT(rows("count", {"--since", "3h", "late"}), "x,1030");
}

TEST(a_step_of_the_wall_clock_changes_no_window) {
    KnownRun run;
    const std::string first = run.call("x", 1, 5).at(10).json();
    run.call("x", 1, 20).at(12).snapshot.time_ms -= 3600000;
    write_file("stepped", first + run.json());
    ASSERT_TEXT(rows("count,rate", {"--since", "2s", "stepped"}), "x,20,10");
}

TEST(a_window_lists_only_its_own_slow_calls) {
    KnownRun run;
    run.call("x", 5).timer("x").slowest = {{"early", 5}};
    run.snapshot.slow_calls = {{"x", "early", 1, 5, 0}};
    const std::string first = run.at(1).json();
    run.call("x", 3).timer("x").slowest.push_back({"late", 3});
    run.snapshot.slow_calls.push_back({"x", "late", 1, 3, 0});
    write_file("a", first + run.at(2).json());
    const std::string report = printed({"report", "--since=1s", "a"});
    ASSERT_CONTAINS(report, "3 ns  late\n");
    ASSERT_CONTAINS(report, "x \"late\"");
    ASSERT_LACKS(report, "early");
}

TEST(a_bad_or_empty_window_is_refused) {
    const std::string file = idle_minute();
    ASSERT_TEXT(refusal({"report", "--since", "2028-01-01T00:00Z", file}),
                "no snapshot is inside the window; they run from 2027-01-05T10:00:00.000Z to "
                "2027-01-05T10:01:20.000Z");
    ASSERT_CONTAINS(refusal({"report", "--since=1s", "--until=2s", file}), "is later than --until");
    ASSERT_CONTAINS(refusal({"report", "--since=5", file}), "--since: \"5\" has no unit");
    for (const char *time : {"2027-02-30", "2027-01-05T25:00", "01/05/2027", "10:00"})
        ASSERT_CONTAINS(refusal({"report", "--until", time, file}), "is not an ISO 8601 time");
    ASSERT_CONTAINS(refusal({"report", "--since=1s", KnownRun().at(60).save("one")}),
                    "one: a window takes two snapshots");
}
