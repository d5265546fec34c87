// DEF_TIMERS and the macros that go with it.
#include "library/fixture.hpp"

#include <cerrno>

using namespace test;

namespace {

void default_limit_call(uint64_t ns) {
    DEF_TIMERS;
    START_TIMER;
    advance(ns);
    END_TIMER2("call");
}

void limited_call(uint64_t ns, long limit_us) {
    DEF_TIMERS;
    START_TIMER;
    advance(ns);
    END_TIMER3("call", limit_us);
}

void run_query(const char *query, uint64_t ns) {
    DEF_TIMERS;
    START_TIMER;
    advance(ns);
    END_TIMER2(query);
}

int64_t usec_of(const timeval &time) {
    return int64_t{time.tv_sec} * 1000000 + time.tv_usec;
}

int64_t wall_usec() {
    timeval now{};
    gettimeofday(&now, nullptr);
    return usec_of(now);
}

} // namespace

TEST(with_no_limit_a_call_gets_a_note_above_1_s_and_a_warning_above_3_s) {
    use_fake_clock_and_log();
    default_limit_call(1 * sec);
    expect_no_line();
    default_limit_call(1 * sec + 1 * us);
    expect_line(LOG_DEBUG, note("call", 1000001));
    default_limit_call(3 * sec);
    expect_line(LOG_DEBUG, note("call", 3000000));
    default_limit_call(3 * sec + 1 * us);
    expect_line(LOG_WARNING, warning("call", 3000001));
}

TEST(a_call_is_slow_only_strictly_above_its_limit) {
    use_fake_clock_and_log();
    limited_call(20 * ms, 20000);
    limited_call(4 * sec, 5000000);
    limited_call(4 * sec, LONG_MAX);
    expect_no_line();
    limited_call(21 * ms, 20000);
    expect_line(LOG_WARNING, warning("call", 21000));
    ck_assert_uint_eq(Snapshot().totals("call").slow_count, 1);
}

TEST(end_timer_measures_from_the_same_start_each_time_and_records_nothing) {
    use_fake_clock_and_log();
    DEF_TIMERS
    ck_assert_int_eq(DELTA_TIMER, 0);
    ck_assert_str_eq(TIME_STR, "");
    START_TIMER;
    advance(1 * ms);
    END_TIMER;
    ck_assert_int_eq(DELTA_TIMER, 1000);
    advance(1 * ms);
    END_TIMER;
    ck_assert_int_eq(DELTA_TIMER, 2000);
    ck_assert_str_eq(TIME_STR, "usec=2000");
    ck_assert_str_eq(tv_str, "usec=2000");
    advance(9 * sec);
    END_TIMER2(static_cast<const char *>(nullptr));
    ck_assert_int_eq(delta_t, 9002000);
    ASSERT_TEXT(Snapshot().paths(), "");
}

TEST(the_newer_spellings_end_a_timer_only_if_it_has_not_been_ended) {
    use_fake_clock_and_log();
    DEF_TIMERS;
    START_TIMER;
    advance(5 * ms);
    ck_assert_str_eq(TIMER_STR(), "usec=5000");
    advance(5 * ms);
    ck_assert_int_eq(TIMER_DURATION_USEC(), 5000);
    START_TIMER;
    advance(7 * ms);
    ck_assert_int_eq(TIMER_DURATION_USEC(), 7000);
}

TEST(a_call_past_31_bits_of_microseconds_gives_no_negative_number) {
    use_fake_clock_and_log();
    DEF_TIMERS;
    START_TIMER;
    advance(2221485 * ms);
    END_TIMER2("call");
    expect_line(LOG_WARNING, warning("call", 2221485000));
    ck_assert_str_eq(TIME_STR, "usec=2221485000");
    ck_assert_int_eq(DELTA_TIMER, sizeof(long) == 8 ? 2221485000 : LONG_MAX);
    ck_assert_int_eq(usec_of(tv2) - usec_of(tv1), 2221485000);
}

TEST(tv1_is_the_wall_clock_time_of_the_start_with_either_clock) {
    for (const bool replaced : {false, true}) {
        if (replaced)
            use_fake_clock(77 * sec);
        DEF_TIMERS;
        const int64_t before = wall_usec();
        START_TIMER;
        ck_assert_int_ge(usec_of(tv1), before - 100);
        ck_assert_int_le(usec_of(tv1), wall_usec() + 100);
    }
}

TEST(began_is_the_local_time_of_the_start) {
    setenv("TZ", "XYZ-5:30", 1);
    static std::string line;
    latmet_set_logger([](int, const char *text, void *) { line = text; }, nullptr);
    timeval start{86400 + 3661, 7999};
    timeval end{86400 + 3666, 7999};
    slurm_diff_tv_str(&start, &end, nullptr, 0, "call", 0, nullptr);
    ASSERT_CONTAINS(line, "usec=5000000 began=06:31:01.007");
}

TEST(strings_made_at_run_time_are_labels_of_the_functions_row) {
    use_fake_clock_and_log();
    for (uint64_t i = 0; i < 100000; i++)
        run_query(("select " + std::to_string(i)).c_str(), i == 777 ? 9 * ms : 1 * us);
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), "run_query");
    ck_assert_uint_eq(snapshot.totals("run_query").count, 100000);
    ASSERT_TEXT(str(snapshot.timer("run_query").slowest[0].label), "select 777");
}

TEST(a_slow_line_names_the_string_as_passed_cut_and_escaped) {
    use_fake_clock_and_log();
    run_query("a\n%s%n", 4 * sec);
    expect_line(LOG_WARNING, warning("a\\n%s%n", 4000000));
    run_query(std::string(1024, 'q').c_str(), 4 * sec);
    expect_line(LOG_WARNING, warning(std::string(1024, 'q'), 4000000));
    run_query(std::string(1025, 'q').c_str(), 4 * sec);
    expect_line(LOG_WARNING, warning(std::string(1021, 'q') + "...", 4000000));
    run_query("run_query", 9 * sec);
    expect_line(LOG_WARNING, warning("run_query", 9000000));
    ck_assert_uint_eq(Snapshot().timer("run_query").slowest.size, 3);
}

TEST(what_only_begins_like_a_literal_is_looked_up_at_each_call) {
    use_fake_clock_and_log();
    for (const int skipped : {0, 2}) {
        DEF_TIMERS;
        START_TIMER;
        END_TIMER2("db" + std::string(skipped == 0 ? "_a" : "_b"));
    }
    ASSERT_TEXT(Snapshot().paths(), "db_a db_b");
}

TEST(an_end_with_no_start_measures_zero_and_counts_as_misuse) {
    use_fake_clock_and_log();
    advance(9 * sec);
    DEF_TIMERS;
    END_TIMER2("call");
    ck_assert_int_eq(DELTA_TIMER, 0);
    ASSERT_TEXT(Snapshot().paths(), "");
    ck_assert_uint_eq(Snapshot().health.misuse, 1);
}

TEST(a_clock_that_runs_backwards_gives_zero_and_counts_as_misuse) {
    use_fake_clock_and_log();
    set_time(9 * sec);
    DEF_TIMERS;
    START_TIMER;
    set_time(1 * sec);
    END_TIMER2("call");
    ck_assert_int_eq(DELTA_TIMER, 0);
    ck_assert_uint_eq(Snapshot().totals("call").max_ns, 0);
    ck_assert_uint_eq(Snapshot().health.misuse, 1);
}

TEST(a_switched_off_site_still_measures) {
    use_fake_clock_and_log("call:enabled=off");
    DEF_TIMERS;
    START_TIMER;
    advance(9 * sec);
    END_TIMER2("call");
    ck_assert_int_eq(DELTA_TIMER, 9000000);
    ASSERT_TEXT(Snapshot().paths(), "");
}

TEST(limit_off_given_before_a_site_first_runs_beats_the_limit_in_the_code) {
    use_fake_clock_and_log("limit=off");
    limited_call(9 * sec, 1000000);
    ck_assert_uint_eq(Snapshot().totals("call").count, 1);
    ck_assert_uint_eq(Snapshot().totals("call").slow_count, 0);
}

TEST(no_macro_changes_errno_even_at_first_use) {
    static uint64_t now_ns;
    static int lines;
    setenv("LATMET", "cause=on; bad", 1);
    latmet_set_clock([](void *) { return errno = EBADF, now_ns += 4 * sec; }, nullptr);
    latmet_set_logger([](int, const char *, void *) { errno = EBADF, lines++; }, nullptr);
    int changes = 0;
    const auto check = [&] { changes += errno != EAGAIN ? 1 : 0; };
    errno = EAGAIN;
    DEF_TIMERS;
    DECL_LATENCY_TIMER;
    START_TIMER, check();
    END_TIMER, check();
    END_TIMER2("a"), check();
    END_TIMER3("b", 1), check();
    TIMER_STR(), check();
    slurm_diff_tv_str(&tv1, &tv2, tv_str, 20, "c", 0, &delta_t), check();
    START_LATENCY_TIMER(), check();
    END_LATENCY_TIMER({0, 0}), check();
    {
        LATMET_SCOPE("d");
        check();
        latmet_span span = LATMET_BEGIN("e");
        check();
        latmet_end(&span), check();
    }
    check();
    LATMET_RECORD("f", 9 * sec), check();
    LATMET_COUNT("g", 1), check();
    ck_assert_int_eq(changes, 0);
    ck_assert_int_eq(lines, 9);
}

TEST(slurm_delta_tv_stays_within_an_int) {
    timeval time{0, 0};
    ck_assert_int_eq(slurm_delta_tv(&time), 0);
    ck_assert_int_gt(time.tv_sec, 0);
    time.tv_sec -= 2;
    ck_assert_int_ge(slurm_delta_tv(&time), 2000000);
    ck_assert_int_lt(slurm_delta_tv(&time), 60000000);
    time.tv_sec -= 3000;
    ck_assert_int_eq(slurm_delta_tv(&time), INT_MAX);
    time.tv_sec += 9000;
    ck_assert_int_eq(slurm_delta_tv(&time), 0);
}

TEST(slurm_diff_tv_str_writes_within_its_length_and_logs) {
    use_fake_clock_and_log();
    timeval start{100, 900000};
    timeval end{101, 21000};
    char text[16] = "xxxxxxxxxxxxxxx";
    long delta = 0;
    slurm_diff_tv_str(&start, &end, text, 8, "diff", 20000, &delta);
    ck_assert_int_eq(delta, 121000);
    ck_assert_mem_eq(text, "usec=12\0x", 9);
    expect_line(LOG_WARNING, warning("diff", 121000));
    slurm_diff_tv_str(&end, &start, text, sizeof text, "diff", 20000, &delta);
    ck_assert_str_eq(text, "usec=0");
    ck_assert_uint_eq(Snapshot().totals("diff").count, 2);
    ck_assert_uint_eq(Snapshot().health.misuse, 1);
}
