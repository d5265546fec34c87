// Latency timers: rolling averages and periodic lines.
#include "library/fixture.hpp"

#include <atomic>
#include <cmath>
#include <memory>

using namespace test;

namespace {

timespec_t interval_of(uint64_t ns) {
    return {static_cast<time_t>(ns / sec), static_cast<long>(ns % sec)};
}

DECL_LATENCY_TIMER

latency_metric_rc_t serve(uint64_t ns, uint64_t interval_ns) {
    START_LATENCY_TIMER();
    advance(ns);
    return END_LATENCY_TIMER(interval_of(interval_ns));
}

// Time on each thread is its own, and every call takes 1 µs.
uint64_t own_time(void * /*arg*/) {
    thread_local uint64_t now_ns;
    return now_ns += 1 * us;
}

} // namespace

TEST(the_average_is_of_the_interval_that_closes_and_not_of_the_lifetime) {
    use_fake_clock_and_log();
    ck_assert_double_eq(serve(2 * ms, 10 * ms).avg, 0);
    ck_assert_double_eq(serve(4 * ms, 10 * ms).avg, 0);
    const latency_metric_rc_t third = serve(6 * ms, 10 * ms);
    ck_assert_double_eq(third.avg, 0.004);
    ck_assert_int_eq(third.delay.tv_nsec, 6000000);
    ck_assert_uint_eq(latency_metric.count, 3);
    ck_assert_int_eq(latency_metric.total.tv_nsec, 12000000);
    ck_assert_int_eq(latency_metric.last_log.tv_nsec, 12000000);
    ck_assert_double_eq(serve(20 * ms, 10 * ms).avg, 0.020);
}

TEST(a_thousand_calls_of_2_ms_close_twenty_intervals_of_100_ms) {
    use_fake_clock_and_log();
    for (int call = 1; call <= 1000; call++)
        ck_assert_double_eq(serve(2 * ms, 100 * ms).avg, call % 50 == 0 ? 0.002 : 0);
    for (int line = 0; line < 2; line++) {
        expect_line(LOG_INFO,
                    "Average latency of serve: avg_usec=2000.000 count=500 p50_usec=2000.000 "
                    "p99_usec=2000.000 max_usec=2000.000 slow=0 window_sec=1.000");
    }
}

TEST(a_zero_interval_closes_at_every_call) {
    use_fake_clock_and_log();
    ck_assert_double_eq(serve(2 * ms, 0).avg, 0.002);
    ck_assert_double_eq(serve(5 * ms, 0).avg, 0.005);
}

TEST(each_interval_of_four_threads_is_returned_once_and_they_add_up_to_the_calls) {
    configure("log=none");
    latmet_set_clock(own_time, nullptr);
    static std::atomic<uint64_t> closings, counted;
    std::atomic<uint64_t> returned{0}, wrong{0};
    const auto call = [&](uint64_t interval_ns) {
        START_LATENCY_TIMER(); // NOLINT(bugprone-lambda-function-name): any name will do
        // What the macro calls, since only here can a closing's count be read before the next.
        const latmet_latency_ result =
            latmet_latency_end_(&latency_metric.private_, &latency_metric_start, interval_ns,
                                [](latmet_metric_ *, uint64_t, uint32_t, uint64_t count, uint64_t) {
                                    closings++, counted += count;
                                });
        returned += result.average_sec != 0 ? 1 : 0;
        wrong += result.average_sec != 0 && std::abs(result.average_sec - 1e-6) > 1e-15 ? 1 : 0;
    };
    on_threads(4, [&] {
        for (int i = 0; i < 20000; i++)
            call(100 * us);
    });
    call(0);
    ck_assert_uint_gt(closings, 100);
    ck_assert_uint_eq(returned, closings);
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(counted, 80001);
    ck_assert_uint_eq(Snapshot().timers[0].totals.count, 80001);
}

TEST(a_second_start_replaces_the_first_and_an_end_needs_a_start) {
    use_fake_clock_and_log();
    START_LATENCY_TIMER();
    advance(5 * ms);
    ck_assert_uint_eq(Snapshot().open.size, 1);
    ck_assert_int_eq(serve(2 * ms, 1 * sec).delay.tv_nsec, 2000000);
    ck_assert_int_eq(END_LATENCY_TIMER({0, 0}).delay.tv_nsec, 0);
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), __func__);
    ck_assert_uint_eq(snapshot.timers[0].totals.count, 1);
    ck_assert_uint_eq(snapshot.health.misuse, 2);
    ck_assert_uint_eq(snapshot.open.size, 0);
}

TEST(two_declarations_share_a_row_and_keep_their_own_averages) {
    use_fake_clock_and_log();
    static latency_metric_t metrics[2];
    timespec_t start{};
    const auto call = [&](int which, uint64_t ns, uint64_t interval_ns) {
        latmet_latency_start_(&metrics[which].private_, &start, "shared");
        advance(ns);
        return latency_metric_end(&metrics[which], &start, interval_of(interval_ns)).avg;
    };
    call(0, 2 * ms, 1 * sec);
    ck_assert_double_eq(call(1, 50 * ms, 0), 0.050);
    ck_assert_double_eq(call(0, 4 * ms, 0), 0.003);
    ck_assert_uint_eq(Snapshot().totals("shared").count, 3);
}

TEST(a_metric_on_the_heap_makes_no_row_and_may_be_freed) {
    use_fake_clock_and_log();
    auto metric = std::make_unique<latency_metric_t>();
    timespec_t start;
    double average = 0;
    for (const uint64_t ns : {2 * ms, 4 * ms, 6 * ms}) {
        ck_assert_double_eq(average, 0);
        latency_metric_begin(metric.get(), &start);
        advance(ns);
        average = latency_metric_end(metric.get(), &start, interval_of(10 * ms)).avg;
    }
    ck_assert_double_eq(average, 0.004);
    latency_metric_begin(metric.get(), &start);
    metric.reset();
    advance(60 * sec);
    latmet_tick();
    ASSERT_TEXT(Snapshot().paths(), "");
}

TEST(a_switched_off_latency_timer_still_gives_its_average) {
    use_fake_clock_and_log("serve:enabled=off");
    ck_assert_double_eq(serve(4 * sec, 1 * sec).avg, 4);
    ASSERT_TEXT(Snapshot().paths(), "");
}

TEST(the_interval_setting_governs_lines_and_never_the_average) {
    use_fake_clock_and_log("interval=off; limit=off");
    ck_assert_double_eq(serve(2 * sec, 1 * sec).avg, 2);
    expect_no_line();
    configure("interval=3s");
    ck_assert_double_eq(serve(1 * sec, 3600 * sec).avg, 0);
    expect_line(LOG_INFO,
                "Average latency of serve: avg_usec=1500000.000 count=2 p50_usec=1000000.000 "
                "p99_usec=2000000.000 max_usec=2000000.000 slow=0 window_sec=3.000");
}

TEST(a_periodic_line_covers_only_the_calls_since_the_last) {
    use_fake_clock_and_log("interval=10s; limit=40ms; burst=0");
    advance(500 * sec);
    for (int i = 0; i < 100; i++)
        LATMET_RECORD("work", 50 * ms);
    advance(10 * sec);
    latmet_tick();
    expect_line(LOG_WARNING, "Suppressed 100 slow calls from work: worst_usec=50000");
    expect_line(LOG_INFO,
                "Average latency of work: avg_usec=50000.000 count=100 p50_usec=50000.000 "
                "p99_usec=50000.000 max_usec=50000.000 slow=100 window_sec=10.050");
    for (int i = 0; i < 99; i++)
        scope_taking("work", 1 * ms);
    advance(10 * sec);
    scope_taking("work", 1 * ms);
    expect_line(LOG_INFO, "Average latency of work: avg_usec=1000.000 count=100 p50_usec=1003.520 "
                          "p99_usec=1003.520 max_usec=1003.520 slow=0 window_sec=10.100");
}

TEST(an_idle_window_writes_no_line) {
    use_fake_clock_and_log();
    serve(1 * ms, 5 * sec);
    advance(4 * sec);
    latmet_tick();
    expect_no_line();
    advance(1 * sec);
    latmet_tick();
    ck_assert_uint_eq(take_lines().size(), 1);
    advance(60 * sec);
    latmet_tick();
    expect_no_line();
}

TEST(intervals_start_again_with_a_new_clock) {
    capture_log();
    serve(0, 1 * sec);
    use_fake_clock();
    serve(600 * ms, 1 * sec);
    ck_assert_double_gt(serve(600 * ms, 1 * sec).avg, 0.3);
    ck_assert_uint_eq(take_lines().size(), 1);
}
