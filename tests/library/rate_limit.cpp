#include "library/fixture.hpp"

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
