// Where the time of one slow call went.
#include "library/fixture.hpp"

using namespace test;

namespace {

void classic_taking(uint64_t ns) {
    DEF_TIMERS;
    START_TIMER;
    advance(ns);
    END_TIMER2("fsync");
}

void latency_taking(uint64_t ns) {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    advance(ns);
    END_LATENCY_TIMER({3600, 0});
}

void request(uint64_t render_ns, bool uses_cache) {
    LATMET_SCOPE_LIMIT("request", 100 * ms);
    if (uses_cache)
        scope_taking("cache", 7 * ms);
    for (int i = 0; i < 3; i++) {
        LATMET_SCOPE("db");
        classic_taking(2 * ms);
    }
    classic_taking(4 * ms);
    latency_taking(3 * ms);
    LATMET_RECORD("queue", 1 * ms);
    scope_taking("render", render_ns);
}

void save_taking(uint64_t lock_ns, uint64_t work_ns) {
    DEF_TIMERS;
    START_TIMER;
    advance(work_ns);
    scope_taking("lock", lock_ns);
    END_TIMER2("save");
}

std::string steps_of_next_line() {
    const std::string line = take_lines().at(0).text;
    return line.substr(line.find("steps="));
}

} // namespace

TEST(a_slow_scope_lists_the_steps_of_that_very_call_whatever_their_kind) {
    use_fake_clock_and_log();
    for (int i = 0; i < 50; i++)
        request(1 * ms, true);
    request(400 * ms, false);
    expect_line(LOG_WARNING, warning("request", 413000,
                                     " self_usec=7000 steps=\"render=400000 db=6000/3 fsync=4000 "
                                     "latency_taking=3000 queue=1000\""));
}

TEST(a_timer_leaves_out_the_steps_inside_it_from_the_first_time_that_it_has_any) {
    use_fake_clock_and_log("limit=off; request:limit=1s");
    for (int i = 0; i < 50; i++) {
        LATMET_SCOPE("request");
        const bool is_contended = i == 49;
        scope_taking("parse", 70 * ms);
        classic_taking(200 * ms);
        LATMET_RECORD("queue", 5 * ms);
        DEF_TIMERS;
        START_TIMER;
        advance(300 * ms);
        if (is_contended)
            scope_taking("lock", 900 * ms);
        END_TIMER2("save");
    }
    ASSERT_TEXT(steps_of_next_line(),
                R"(steps="lock=900000 save=300000 fsync=200000 parse=70000 queue=5000")");
    ASSERT_SUM(Snapshot().totals("save").total_ns, (50 * 300 + 900) * ms);
}

TEST(no_time_is_in_two_steps_however_timers_nest_and_repeat) {
    use_fake_clock_and_log("limit=off; interval=off; request:limit=1ms; burst=100");
    const auto request = [] {
        LATMET_SCOPE("request");
        for (int i = 0; i < 20; i++) {
            scope_taking("lock", 50 * ms);
            DECL_LATENCY_TIMER;
            START_LATENCY_TIMER(); // NOLINT(bugprone-lambda-function-name): any name will do
            advance(4 * ms);
            classic_taking(1 * ms);
            for (int row = 0; row < 20; row++)
                save_taking(2 * ms, 3 * ms);
            END_LATENCY_TIMER({3600, 0});
        }
    };
    request();
    // The process's first timers that had steps inside them had left no marks.
    uint64_t first_steps_ns = 0;
    const Snapshot snapshot;
    for (const latmet::stats::Step &step : snapshot.slow_calls[0].steps)
        first_steps_ns += step.ns;
    ck_assert_uint_le(first_steps_ns, snapshot.slow_calls[0].ns);
    take_lines();
    request();
    ASSERT_TEXT(steps_of_next_line(), R"(steps="lock=1800000/420 save=1200000/400 )"
                                      R"(operator()=80000/20 fsync=20000/20")");
}

TEST(timers_that_overlap_share_no_time_between_their_steps) {
    use_fake_clock_and_log("limit=off; interval=off; request:limit=1ms");
    for (int i = 0; i < 2; i++) {
        {
            LATMET_SCOPE("request");
            DEF_TIMERS;
            DECL_LATENCY_TIMER;
            START_TIMER;
            advance(5 * ms);
            START_LATENCY_TIMER();
            advance(2 * ms);
            END_TIMER2("first");
            advance(3 * ms);
            END_LATENCY_TIMER({3600, 0});
        }
        ASSERT_TEXT(steps_of_next_line(),
                    "steps=\"first=7000 " + std::string(__func__) + "=3000\"");
    }
}

TEST(a_timer_that_begins_inside_one_step_leaves_out_the_rest_of_that_step) {
    use_fake_clock_and_log("limit=off; request:limit=1ms");
    {
        LATMET_SCOPE("request");
        DEF_TIMERS;
        {
            LATMET_SCOPE("connect");
            advance(5 * ms);
            START_TIMER;
            advance(4 * ms);
        }
        advance(3 * ms);
        scope_taking("lock", 1 * ms);
        END_TIMER2("query");
    }
    ASSERT_TEXT(steps_of_next_line(), R"(steps="connect=9000 query=3000 lock=1000")");
}

TEST(only_the_eight_largest_steps_are_listed) {
    use_fake_clock_and_log();
    {
        LATMET_SCOPE_LIMIT("request", 1);
        for (const uint64_t n : {3U, 9U, 1U, 12U, 7U, 5U, 11U, 2U, 10U, 8U, 4U, 6U})
            scope_taking(std::to_string(n), n * us);
    }
    ASSERT_CONTAINS(take_lines().at(0).text, "steps=\"12=12 11=11 10=10 9=9 8=8 7=7 6=6 5=5\"");
}

TEST(a_slow_call_names_its_parent_and_carries_the_nearest_label) {
    use_fake_clock_and_log("limit=1ms; log=none");
    latmet_span earlier = LATMET_BEGIN("earlier");
    advance(1 * us);
    for (int round = 0; round < 2; round++) {
        LATMET_SCOPE("request");
        latmet_scope_label("GET /cart");
        LATMET_SCOPE("db");
        classic_taking(2 * ms);
        latmet_end(&earlier);
    }
    const Snapshot snapshot;
    const auto &calls = snapshot.slow_calls;
    ck_assert_uint_eq(calls.size, 7);
    ASSERT_TEXT(str(calls[0].in), "GET /cart");
    ASSERT_TEXT(str(calls[1].in), "");
    ck_assert_uint_eq(calls[0].parent, calls[2].id);
    ck_assert_uint_eq(calls[2].parent, calls[3].id);
    ck_assert_uint_eq(calls[3].parent, 0);
    ck_assert_uint_eq(calls[5].parent, calls[6].id);
    ck_assert_uint_ne(calls[6].id, calls[3].id);
}
