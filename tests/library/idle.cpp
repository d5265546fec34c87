// `idle=on`, for calls that wait on purpose.
#include "library/fixture.hpp"

using namespace test;

namespace {

void classic_poll(uint64_t ns) {
    DEF_TIMERS;
    START_TIMER;
    advance(ns);
    END_TIMER3("poll", 1000);
}

void classic_round_poll(uint64_t poll_ns, uint64_t work_ns) {
    DEF_TIMERS;
    START_TIMER;
    scope_taking("poll", poll_ns);
    advance(work_ns);
    END_TIMER3("classic", 100000);
}

// Waits for a minute, and ticks at the end of that.
void wait_in_latency_timer() {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    advance(60 * sec);
    latmet_tick();
    END_LATENCY_TIMER({3600, 0});
}

void wait_in_watched_timer(uint64_t ns) {
    latmet_timer_ timer{};
    latmet_timer_watch_(&timer, LATMET_SITE("wait_for_work"));
    advance(ns);
    latmet_tick();
    latmet_timer_end_(&timer, nullptr, "poll", "poll", 0);
}

} // namespace

TEST(an_idle_scope_makes_no_call_slow_or_stuck_and_keeps_its_statistics) {
    use_fake_clock_and_log("limit=100ms; stuck=1s; poll:idle=on; poll:limit=1ms");
    {
        LATMET_SCOPE("request");
        LATMET_SCOPE("wait");
        advance(100 * ms);
        LATMET_SCOPE_LIMIT("poll", 1);
        tick_at(60);
        ck_assert(!Snapshot().open[0].stuck);
    }
    expect_no_line();
    const Snapshot snapshot;
    ASSERT_SUM(snapshot.totals("request").total_ns, 60 * sec);
    ASSERT_SUM(snapshot.totals("request/wait/poll").total_ns, 59900 * ms);
    ck_assert_uint_eq(snapshot.totals("request").slow_count, 0);
    ck_assert_uint_eq(snapshot.slow_calls.size, 0);
}

TEST(a_call_is_slow_by_its_own_time_however_short_or_nested_its_idle_calls_are) {
    use_fake_clock_and_log("request:limit=100ms; poll:idle=on; inner:idle=on");
    for (const uint64_t work_ns : {100 * ms, 100 * ms + us, 100 * ms}) {
        LATMET_SCOPE("request");
        for (int i = 0; i < 1000; i++) {
            LATMET_SCOPE("poll");
            advance(100 * us);
            scope_taking("inner", 400 * us);
        }
        advance(work_ns);
    }
    expect_line(LOG_WARNING,
                warning("request", 600001, " self_usec=100001 steps=\"poll=500000/1000\""));
}

TEST(without_a_limit_idle_time_does_not_turn_a_note_into_a_warning) {
    use_fake_clock_and_log("poll:idle=on");
    {
        LATMET_SCOPE("request");
        classic_poll(60 * sec);
        advance(2 * sec);
    }
    expect_line(LOG_DEBUG, note("request", 62000000) + " steps=\"poll=60000000\"");
}

TEST(a_classic_timer_round_an_idle_call_is_slow_only_by_its_own_time) {
    use_fake_clock_and_log("poll:idle=on");
    for (const uint64_t work_ms : {100U, 101U, 100U})
        classic_round_poll(5 * sec, work_ms * ms);
    expect_line(LOG_WARNING, warning("classic", 5101000));
}

TEST(timers_of_every_kind_can_be_idle) {
    use_fake_clock_and_log("limit=100ms; interval=off; poll:idle=on; wait_in_latency_*:idle=on");
    LATMET_SCOPE("worker");
    // A classic timer's name is known only once it has ended.
    for (const uint64_t ns : {1 * sec, 60 * sec})
        wait_in_watched_timer(ns);
    classic_poll(60 * sec);
    wait_in_latency_timer();
    latmet_span span = LATMET_BEGIN("poll");
    advance(50 * ms);
    latmet_end_limit(&span, 1);
    LATMET_RECORD("poll", 60 * sec);
    latmet_tick();
    expect_no_line();
}

TEST(an_idle_stage_makes_its_span_neither_slow_nor_stuck) {
    use_fake_clock_and_log("limit=100ms; poll:idle=on");
    for (const uint64_t reply_ms : {100U, 101U}) {
        latmet_span request = LATMET_BEGIN("request");
        LATMET_STAGE(&request, "poll");
        advance(60 * sec);
        latmet_tick();
        LATMET_STAGE(&request, "reply");
        advance(reply_ms * ms / 2);
        LATMET_STAGE(&request, "send");
        advance(reply_ms * ms / 2);
        latmet_end(&request);
    }
    expect_line(LOG_WARNING,
                warning("request", 60101000,
                        " self_usec=0 steps=\"poll=60000000 reply=50500 send=50500\""));
}

TEST(a_loops_idle_wait_does_not_excuse_the_spans_that_are_open_meanwhile) {
    use_fake_clock_and_log("limit=100ms; poll:idle=on");
    latmet_span request = LATMET_BEGIN("request");
    scope_taking("poll", 3 * sec);
    latmet_end(&request);
    expect_line(LOG_WARNING, warning("request", 3000000));
}
