#include "log/rate_limit.hpp"
#include "library/fixture.hpp"

#include <algorithm>

using namespace test;

TEST(a_flood_gives_five_lines_and_one_summary_with_the_worst) {
    use_fake_clock_and_log("limit=100us");
    for (int call = 1; call <= 10000; call++)
        scope_taking("flood", call == 7000 ? 900 * us : 500 * us);
    for (int line = 0; line < 5; line++)
        expect_line(LOG_WARNING, warning("flood", 500));
    scope_taking("another", 1 * ms);
    expect_line(LOG_WARNING, warning("another", 1000));

    set_time(10 * sec);
    scope_taking("flood", 0);
    expect_no_line();
    advance(500 * us);
    scope_taking("flood", 0);
    expect_line(LOG_WARNING, "Suppressed 9995 slow calls from flood: worst_usec=900");
    ck_assert_uint_eq(Snapshot().totals("flood").slow_count, 10000);
    ck_assert_uint_eq(Snapshot().health.lines_suppressed, 9995);
    scope_taking("flood", 1 * ms);
    expect_line(LOG_WARNING, warning("flood", 1000));
}

TEST(notes_and_warnings_have_separate_allowances) {
    use_fake_clock_and_log("burst=1");
    for (const uint64_t ns : {2 * sec, 2 * sec, 4 * sec})
        LATMET_RECORD("call", ns);
    expect_line(LOG_DEBUG, note("call", 2000000));
    expect_line(LOG_WARNING, warning("call", 4000000));
    advance(10 * sec);
    LATMET_RECORD("call", 2 * sec);
    expect_line(LOG_DEBUG, "Suppressed 1 slow calls from call: worst_usec=2000000");
    expect_line(LOG_DEBUG, note("call", 2000000));
}

TEST(the_process_writes_a_hundred_lines_in_ten_seconds) {
    use_fake_clock_and_log();
    for (int row = 0; row < 130; row++)
        LATMET_RECORD("row" + std::to_string(row), 4 * sec);
    ck_assert_uint_eq(take_lines().size(), 100);
    advance(10 * sec);
    latmet_tick();
    for (int row = 100; row < 130; row++) {
        expect_line(LOG_WARNING, "Suppressed 1 slow calls from row" + std::to_string(row) +
                                     ": worst_usec=4000000");
    }
}

TEST(the_worst_call_of_a_flood_gets_its_line_and_stays_among_the_slow_calls) {
    use_fake_clock_and_log("limit=10ms");
    for (int call = 0; call < 149; call++)
        scope_taking("flood", call == 8 ? 3 * sec : 12 * ms, std::to_string(call).c_str());
    const std::vector<LogLine> lines = take_lines();
    ck_assert_uint_eq(lines.size(), 6);
    ASSERT_TEXT(lines[5].text, warning("flood", 3000000, " label=\"8\""));
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.slow_calls.size, 128);
    ASSERT_TEXT(str(snapshot.slow_calls[0].label), "8");
    for (size_t i = 1; i < 128; i++)
        ASSERT_TEXT(str(snapshot.slow_calls[i].label), std::to_string(21 + i));
}

TEST(the_worst_call_gets_its_slow_line_though_it_has_had_a_stuck_line) {
    use_fake_clock_and_log("limit=10ms; stuck=2s");
    for (int call = 0; call < 8; call++)
        scope_taking("flood", 12 * ms);
    {
        LATMET_SCOPE("flood");
        tick_at(3);
        ck_assert(take_lines().back().text.starts_with("Still running in flood"));
        advance(96 * ms);
    }
    expect_line(LOG_WARNING, warning("flood", 3000000));
    scope_taking("flood", 5 * sec);
    expect_no_line();
}

TEST(a_call_must_be_twice_as_long_as_any_with_a_line_and_leaves_the_culprits_five) {
    use_fake_clock_and_log("limit=1us; burst=1; quiet:burst=0");
    for (const uint64_t usec : {10U, 19U, 20U, 39U, 40U, 80U, 160U, 320U, 640U})
        LATMET_RECORD("call", usec * us);
    for (const uint64_t usec : {10U, 20U, 40U, 80U, 160U, 320U})
        expect_line(LOG_WARNING, warning("call", usec));
    expect_no_line();
    latmet::log::RateLimit other_row;
    const auto admit_culprit = [&] {
        return other_row.admit_culprit(latmet::log::Severity::warning, us, 0, 1);
    };
    for (int line = 0; line < 1 + 5; line++)
        ck_assert(admit_culprit());
    ck_assert(!admit_culprit());

    advance(10 * sec);
    for (const uint64_t usec : {10U, 20U}) {
        LATMET_RECORD("quiet", usec * us);
        LATMET_RECORD("call", usec * us);
    }
    expect_line(LOG_WARNING, "Suppressed 3 slow calls from call: worst_usec=640");
    expect_line(LOG_WARNING, warning("call", 10));
    expect_line(LOG_WARNING, warning("call", 20));
}

TEST(the_worst_call_gets_its_line_when_other_rows_have_had_the_processs_hundred) {
    use_fake_clock_and_log("limit=10ms");
    for (int row = 0; row < 100; row++)
        LATMET_RECORD("row" + std::to_string(row), 12 * ms);
    take_lines();
    LATMET_RECORD("usual", 23 * ms);
    LATMET_RECORD("worst", 3 * sec);
    expect_line(LOG_WARNING, warning("worst", 3000000));
}

// The records differ in size, so they are dropped from every part of the ring that holds them.
TEST(the_longest_slow_calls_stay_whole_however_many_follow) {
    use_fake_clock_and_log("limit=1us; log=none");
    const auto label_of = [](uint64_t ns) {
        return std::string(static_cast<size_t>(ns % 200), 'x') + std::to_string(ns);
    };
    std::vector<uint64_t> durations;
    for (uint64_t call = 1; call <= 5000; call++) {
        durations.push_back(2 * us + call * 7919 % 5003);
        scope_taking("call", durations.back(), label_of(durations.back()).c_str());
    }
    const Snapshot snapshot;
    std::vector<uint64_t> kept;
    for (const latmet::stats::SlowCall &call : snapshot.slow_calls) {
        ASSERT_TEXT(str(call.label), label_of(call.ns));
        kept.push_back(call.ns);
    }
    ck_assert_uint_eq(kept.size(), 128);
    ck_assert(std::equal(kept.end() - 112, kept.end(), durations.end() - 112));
    std::sort(durations.begin(), durations.end() - 112, std::greater());
    for (size_t i = 0; i < 8; i++)
        ck_assert_int_eq(std::count(kept.begin(), kept.end(), durations[i]), 1);
}
