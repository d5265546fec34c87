// Too many rows, too little memory, and snapshots taken during writes. The figures stay right, or
// say that they are not.
#include "host/host.hpp"

#include <map>
#include <utility>

using namespace test;

namespace {

void branch(int depth);

void left(int depth) {
    LATMET_SCOPE("left");
    branch(depth);
}

void right(int depth) {
    LATMET_SCOPE("right");
    branch(depth);
}

void branch(int depth) {
    if (depth > 0) {
        left(depth - 1);
        right(depth - 1);
    }
}

void name_at_run_time(int names) {
    for (int i = 0; i < names; i++) {
        LATMET_SCOPE("user " + std::to_string(i));
    }
}

// Expects one line for each of `bounds`, in order, and no other line.
void expect_bounds_reached(const std::vector<std::string> &bounds) {
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), bounds.size());
    for (size_t i = 0; i < lines.size(); i++)
        ASSERT_CONTAINS(lines[i].text, "reached the bound on " + bounds[i] + ": ");
}

std::string take_only_line() {
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 1);
    return lines[0].text;
}

void expect_fsync_to_warn(const std::string &path) {
    {
        LATMET_SCOPE("fsync");
        advance(200 * ms);
    }
    ASSERT_SUM(Snapshot().totals(path).total_ns, 200 * ms);
    ASSERT_CONTAINS(take_only_line(), "processing time from " + path + ": usec=200000 ");
}

void start(const std::string &settings) {
    use_fake_clock();
    capture_log();
    configure("fsync:limit=50ms;" + settings);
}

} // namespace

TEST(runaway_recursion_and_names_leave_a_literal_name_its_row_and_its_warning) {
    start("memory=256MiB"); // so that only the bound on rows is reached
    branch(3);
    ck_assert_uint_eq(Snapshot().totals("left/right/left").count, 1);
    branch(14);
    name_at_run_time(is_instrumented() ? 21000 : 200000);
    expect_bounds_reached({"rows"});
    expect_fsync_to_warn("fsync");
    LATMET_SCOPE(std::string("one more name"));
    expect_fsync_to_warn("(other)/fsync");
}

TEST(run_time_names_cannot_take_the_last_of_the_memory_either) {
    start("memory=1MiB");
    name_at_run_time(2000);
    expect_bounds_reached({"memory"});
    ck_assert_uint_gt(Snapshot().totals("(other)").count, 1000);
    expect_fsync_to_warn("fsync");
}

TEST(a_scope_with_no_memory_for_its_own_node_still_nests_and_its_steps_add_up) {
    start("memory=1MiB; outer:limit=1ms");
    name_at_run_time(2000);
    expect_bounds_reached({"memory"});
    {
        LATMET_SCOPE("outer");
        LATMET_SCOPE("inner");
        ASSERT_TEXT(str(Snapshot().open[1].path), "outer/inner");
        advance(3 * ms);
    }
    ASSERT_CONTAINS(take_only_line(), " self_usec=0 steps=\"(other)=3000\"");
}

TEST(past_the_memory_cap_each_call_is_in_a_histogram_and_the_error_is_told) {
    const int rows = rounds(3000);
    configure("log=none; memory=" + std::to_string(rounds(64 * 1024)) + "KiB");
    pthread_barrier_t all_done;
    pthread_barrier_init(&all_done, nullptr, 16);
    {
        const Threads all(16, [&] {
            for (int row = 0; row < rows; row++) {
                latmet_site *site = latmet_get_site(std::to_string(row).c_str());
                for (uint64_t ns = 1000, call = 0; call < 200; call++, ns += ns / 28)
                    latmet_record(site, ns);
            }
            pthread_barrier_wait(&all_done);
            for (int call = 0; call < 20 * rows; call++)
                LATMET_RECORD(std::to_string(call % rows), 50 * ms + uint64_t{call == 0});
        });
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.timers.size, rows);
    int coarse = 0;
    for (const latmet::stats::Timer &timer : snapshot.timers) {
        ck_assert_uint_eq(count_of(timer.histogram), uint64_t{16} * 220);
        ck_assert_double_le(timer.percentile_error, 0.07);
        const auto p99 = static_cast<double>(percentile(timer.totals, timer.histogram, 990));
        ck_assert_double_eq_tol(p99 / 50e6, 1, timer.percentile_error);
        coarse += timer.percentile_error > 0.01 ? 1 : 0;
    }
    ck_assert_int_gt(coarse, 0);
}

TEST(a_periodic_line_says_when_its_percentiles_are_coarse_or_not_known) {
    start("interval=1s");
    LATMET_RECORD("call", 1 * us);
    configure("memory=1B");
    advance(1 * sec);
    LATMET_RECORD("call", 50 * ms);
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 2);
    ASSERT_CONTAINS(lines[0].text, "reached the bound on memory: ");
    ASSERT_CONTAINS(lines[1].text, " percentile_error=0.07");
    advance(1 * sec);
    LATMET_RECORD("call", 50 * ms);
    ASSERT_CONTAINS(take_only_line(), " percentile_error=1.00");
}

// Prometheus would read any fall in a bucket as a restart.
TEST(amid_writers_no_bucket_falls_and_count_total_and_buckets_agree) {
    const Repeaters writers(3, [] {
        for (uint64_t step = 1; step <= 7; step++) {
            LATMET_RECORD("spread", step * step * 900);
            LATMET_RECORD("same", 1000);
        }
        latmet_record_failed(LATMET_SITE("spread"), 900);
    });
    std::map<uint64_t, uint64_t> seen;
    for (int round = 0; round < rounds(3000); round++) {
        const Snapshot snapshot;
        ASSERT_SUM(snapshot.totals("same").total_ns, snapshot.totals("same").count * 1000);
        const latmet::stats::Timer &timer = snapshot.timer("spread");
        ck_assert_uint_eq(count_of(timer.histogram), timer.totals.count);
        ck_assert_uint_eq(count_of(timer.failed.histogram), timer.failed.count);
        ck_assert_uint_eq(timer.histogram.size, 7);
        for (const latmet::stats::Bucket &bucket : timer.histogram) {
            ck_assert_uint_ge(bucket.count, seen[bucket.lowest_ns]);
            seen[bucket.lowest_ns] = bucket.count;
        }
    }
}

TEST(calls_that_end_during_a_snapshot_are_in_their_own_buckets) {
    static const auto record_three_calls = [] {
        LATMET_RECORD("row", 10);
        LATMET_RECORD("row", 20);
        latmet_record_failed(LATMET_SITE("row"), 30);
    };
    static bool is_armed;
    // A snapshot reads the clock between the histograms and the totals.
    latmet_set_clock(
        [](void *) {
            if (std::exchange(is_armed, false)) {
                record_three_calls();
                is_armed = true;
            }
            return uint64_t{1};
        },
        nullptr);
    record_three_calls();
    is_armed = true;
    const Snapshot snapshot;
    is_armed = false;
    const latmet::stats::Timer &timer = snapshot.timer("row");
    ck_assert_uint_ge(timer.failed.count, 2);
    ck_assert_uint_eq(timer.histogram.size, 3);
    for (const latmet::stats::Bucket &bucket : timer.histogram)
        ck_assert_uint_eq(bucket.count, timer.failed.count);
    ck_assert_uint_eq(timer.failed.histogram.size, 1);
    ck_assert_uint_eq(timer.failed.histogram[0].lowest_ns, 30);
    ck_assert_uint_eq(timer.failed.histogram[0].count, timer.failed.count);
}

TEST(with_the_monitor_on_a_call_leaves_its_periodic_line_to_the_ticker) {
    static std::atomic<bool> may_go_on{false};
    static std::atomic<uint64_t> now_ns{0};
    static const pthread_t host = pthread_self();
    capture_log();
    // The ticker reads the clock before it builds a line, so this clock can hold it back.
    latmet_set_clock(
        [](void *) {
            if (pthread_equal(pthread_self(), host) == 0)
                wait_for(may_go_on);
            return now_ns.load();
        },
        nullptr);
    configure("monitor=on; period=1h; interval=1s");
    LATMET_RECORD("call", 1 * us);
    now_ns = 2 * sec;
    for (int call = 0; call < 5; call++)
        LATMET_RECORD("call", 1 * us);
    may_go_on = true;
    ck_assert(eventually([] { return lines_waiting() == 1; }));
    ASSERT_CONTAINS(take_only_line(), " count=6 ");
}
