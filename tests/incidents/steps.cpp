// The wording of a slow call's steps.
#include "incidents/stage.hpp"

using namespace test;

namespace {

void step(const std::string &name, uint64_t ns) {
    LATMET_SCOPE(name);
    advance(ns);
}

} // namespace

TEST(the_log_names_the_step_behind_a_rise_that_has_ended) {
    use_fake_clock();
    watch("request:limit=100ms");
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < 100; i++) {
        LATMET_SCOPE("request");
        latmet_scope_label("GET /cart");
        step("parse", 667 * us);
        for (int query = 0; query < 3; query++)
            step("db", 6770 * us);
        step("render", i == 50 ? 400121 * us : ms);
        advance(212 * us);
    }
    ck_assert_uint_eq(lines_with({}).size(), 1);
    const std::string line = line_with({"from request: usec=421310 began="}).text;
    ASSERT_TEXT(line.substr(line.find(" label=")),
                R"( label="GET /cart" self_usec=212 steps="render=400121 db=20310/3 parse=667")"
                " thread=" +
                    std::to_string(gettid()) + R"( thread_name="worker")");
    ASSERT_CONTAINS(exported(LATMET_JSON), R"("steps":[{"name":"render","count":1,"ns":400121000},)"
                                           R"({"name":"db","count":3,"ns":20310000},)");
}

TEST(a_steps_name_cannot_pass_for_another_step_or_pair) {
    use_fake_clock();
    watch("limit=off; request:limit=1ms");
    {
        LATMET_SCOPE("request");
        step("a=9 b\" holder=1\n", 2 * ms);
    }
    ASSERT_CONTAINS(line_with({}).text, R"( steps="a\x3d9 b\" holder\x3d1\n=2000" thread=)");
}

TEST(the_longest_texts_leave_room_for_every_pair) {
    use_fake_clock();
    watch("limit=1ms; burst=100");
    const std::string longest(255, '\x01');
    {
        LATMET_SCOPE(longest);
        latmet_scope_label(longest.c_str());
        LATMET_SCOPE(longest);
        for (char first = 'a'; first < 'j'; first++)
            step(first + longest, 2 * ms);
    }
    for (const Line &line : lines_with({})) {
        ck_assert_uint_lt(line.text.size(), 3200);
        ck_assert(line.text.ends_with(" thread_name=\"" + line["thread_name"] + '"'));
    }
    line_with({"...: usec=18000 ", "...=2000\" thread="});
}

TEST(a_span_and_a_recorded_duration_name_no_thread) {
    use_fake_clock();
    watch("limit=1ms");
    latmet_span span = LATMET_BEGIN("span");
    advance(2 * ms);
    latmet_end(&span);
    LATMET_RECORD("recorded", 2 * ms);
    ck_assert_uint_eq(lines_with({"processing time"}).size(), 2);
    ck_assert(lines_with({"thread"}).empty());
}
