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
