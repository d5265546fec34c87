// Spans, recorded durations and counters.
#include "latmet/latmet.hpp"
#include "library/fixture.hpp"

#include <atomic>

using namespace test;
using namespace std::chrono_literals;

namespace {

latmet_span begin_file(const char *label, uint64_t at_us) {
    set_time(at_us * us);
    latmet_span span = LATMET_BEGIN("compile/file");
    latmet_span_label(&span, label);
    return span;
}

void end_at(latmet_span &span, uint64_t at_us) {
    set_time(at_us * us);
    latmet_end(&span);
}

} // namespace

TEST(overlapping_spans_give_their_total_their_slowest_and_the_one_still_open) {
    use_fake_clock_and_log();
    latmet_span a = begin_file("a", 2000);
    latmet_span b = begin_file("b", 10000);
    end_at(b, 40600);
    end_at(a, 42900);
    latmet_span c = begin_file("c", 50000);
    end_at(c, 55700);
    begin_file("d", 58000);
    set_time(100 * ms);

    const Snapshot snapshot;
    const latmet::stats::Timer &timer = snapshot.timer("compile/file");
    ASSERT_SUM(timer.totals.total_ns, 77200 * us);
    ck_assert_uint_eq(timer.slowest.size, 3);
    ASSERT_TEXT(str(timer.slowest[0].label) + str(timer.slowest[1].label) +
                    str(timer.slowest[2].label),
                "abc");
    ck_assert_uint_eq(snapshot.open.size, 1);
    ASSERT_TEXT(str(snapshot.open[0].label), "d");
    ck_assert_uint_eq(snapshot.open[0].age_ns, 42 * ms);
}

TEST(a_span_ends_on_another_thread_and_out_of_order) {
    use_fake_clock_and_log();
    latmet_span a = LATMET_BEGIN("a");
    set_time(1 * ms);
    latmet_span b = LATMET_BEGIN("b");
    set_time(5 * ms);
    on_threads(1, [&] { ck_assert_uint_eq(latmet_end(&a), 5 * ms); });
    set_time(10 * ms);
    ck_assert_uint_eq(latmet_end(&b), 9 * ms);
    ASSERT_SUM(Snapshot().totals("a").total_ns, 5 * ms);
    ck_assert_uint_eq(Snapshot().open.size, 0);
}

TEST(a_stale_copy_of_a_span_touches_no_later_call) {
    use_fake_clock_and_log();
    latmet_span first = LATMET_BEGIN("call");
    latmet_span copies[] = {first, first};
    advance(1 * ms);
    ck_assert_uint_eq(latmet_end(&first), 1 * ms);
    LATMET_BEGIN("call");
    advance(1 * ms);
    ck_assert_uint_eq(latmet_end(&first), 0);
    latmet_span_label(&copies[0], "stale");
    ck_assert_uint_eq(latmet_end(&copies[0]), 0);
    latmet_cancel(&copies[1]);
    latmet_span zeroed{};
    ck_assert_uint_eq(latmet_end(&zeroed) + latmet_end(nullptr), 0);

    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.totals("call").count, 1);
    ck_assert_uint_eq(snapshot.open.size, 1);
    ASSERT_TEXT(str(snapshot.open[0].label), "");
}

TEST(of_racing_copies_of_a_span_exactly_one_ends_it) {
    std::vector<latmet_span> spans(5000);
    configure("limit=off");
    for (latmet_span &span : spans)
        span = LATMET_BEGIN("call");
    on_threads(3, [&] {
        for (latmet_span copy : spans)
            latmet_end(&copy);
    });
    ck_assert_uint_eq(Snapshot().totals("call").count, 5000);
}

TEST(a_cancelled_span_leaves_nothing_and_a_switched_off_one_still_measures) {
    use_fake_clock_and_log("off:enabled=off");
    latmet_span cancelled = LATMET_BEGIN("cancelled");
    latmet_span off = LATMET_BEGIN("off");
    advance(9 * sec);
    latmet_cancel(&cancelled);
    ck_assert_uint_eq(latmet_end(&cancelled), 0);
    ck_assert_uint_eq(latmet_end(&off), 9 * sec);
    ASSERT_TEXT(Snapshot().paths(), "");
}

TEST(the_oldest_thousand_open_calls_are_listed_and_all_are_counted) {
    use_fake_clock_and_log();
    for (int i = 0; i < 1500; i++) {
        LATMET_BEGIN("call");
        advance(1 * ms);
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.open.size, 1000);
    ck_assert_uint_eq(snapshot.open[0].age_ns, 1500 * ms);
    ck_assert_uint_eq(snapshot.open[999].age_ns, 501 * ms);
    ck_assert_uint_eq(snapshot.timer("call").open_count, 1500);
    ASSERT_SUM(snapshot.timer("call").open_ns, 1500 * ms * 1501 / 2);
}

TEST(the_slow_ratio_follows_the_limit) {
    use_fake_clock_and_log("log=none");
    for (const uint64_t ns : {200 * ms, 1000 * ms, 2800 * ms, 500 * ms}) {
        latmet_span usual = LATMET_BEGIN("usual");
        latmet_span strict = LATMET_BEGIN("strict");
        advance(ns);
        latmet_end(&usual);
        latmet_end_limit(&strict, 900 * ms);
    }
    const Snapshot snapshot;
    const latmet::stats::Totals &usual = snapshot.totals("usual");
    const latmet::stats::Totals &strict = snapshot.totals("strict");
    ck_assert_double_eq(usual.mean_ns(), 1.125e9);
    ck_assert_uint_eq(usual.max_ns, 2800 * ms);
    ck_assert_uint_eq(usual.slow_count, 1);
    ck_assert_double_eq_tol(usual.slow_ns.to_double() / usual.total_ns.to_double(), 0.622222, 1e-6);
    ck_assert_uint_eq(strict.slow_count, 2);
    ck_assert_double_eq_tol(strict.slow_ns.to_double() / strict.total_ns.to_double(), 0.844444,
                            1e-6);
}

TEST(the_latest_128_slow_calls_are_kept_in_order) {
    use_fake_clock_and_log("log=none");
    for (uint64_t i = 1; i <= 200; i++)
        LATMET_RECORD("call", sec + i);
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.slow_calls.size, 128);
    ck_assert_uint_eq(snapshot.slow_calls[0].ns, sec + 73);
    ck_assert_uint_eq(snapshot.slow_calls[127].ns, sec + 200);
}

TEST(counters_add_up_over_threads_and_have_their_own_names) {
    configure("off:enabled=off");
    on_threads(4, [] {
        for (int i = 0; i < 1000; i++) {
            LATMET_COUNT("cache/hit", 2);
            LATMET_COUNT("off", 1);
        }
    });
    LATMET_COUNT("zero", 0);
    LATMET_RECORD("cache/hit", 5);
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.counter("cache/hit"), 8000);
    ck_assert_uint_eq(snapshot.counter("zero"), 0);
    ck_assert_uint_eq(snapshot.counters.size, 2);
    ck_assert_uint_eq(snapshot.totals("cache/hit").count, 1);
}

TEST(a_cpp_span_ends_once_however_it_is_moved) {
    use_fake_clock_and_log();
    {
        latmet::Span first(std::string("call"), 2ms);
        first.label(std::string("item"));
        latmet::Span second(std::move(first));
        latmet::Span third(LATMET_SITE("replaced"));
        advance(1 * ms);
        third = std::move(second);
        advance(2 * ms);
    }
    expect_line(LOG_WARNING, warning("call", 3000, " label=\"item\""));
    ck_assert_uint_eq(Snapshot().totals("call").count, 1);
    ASSERT_SUM(Snapshot().totals("replaced").total_ns, 1 * ms);

    latmet::Span ended(LATMET_BEGIN("ended"));
    advance(5 * ms);
    ck_assert(ended.end() == 5ms);
    ck_assert(ended.end() == 0ms);
}

TEST(durations_convert_and_negative_amounts_are_zero) {
    LATMET_RECORD("call", 1.5ms);
    LATMET_RECORD(std::string("call"), 500us);
    LATMET_RECORD("call", -5);
    LATMET_COUNT("count", -1);
    ck_assert_uint_eq(Snapshot().counter("count"), 0);
    ASSERT_SUM(Snapshot().totals("call").total_ns, 2 * ms);
    ck_assert_uint_eq(latmet::to_ns(-1s), 0);
    ck_assert_uint_eq(latmet::to_ns(std::chrono::hours::max()), UINT64_MAX);
}
