#include "library/fixture.hpp"
#include "library/watched.h"
#include "support/process.hpp"

#include <csetjmp>
#include <unistd.h>

using namespace test;

namespace {

std::string open_paths() {
    const Snapshot snapshot;
    std::string paths;
    for (const latmet::stats::OpenCall &call : snapshot.open)
        paths += str(call.path) + ' ';
    return paths;
}

void expect_one_just_begun() {
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.open.size, 1);
    ck_assert_uint_eq(snapshot.open[0].age_ns, 0);
    advance(6 * sec);
    latmet_tick();
}

void expect_none_open() {
    ASSERT_TEXT(open_paths(), "");
    advance(60 * sec);
    latmet_tick();
}

jmp_buf back;

void jump_back() {
    longjmp(back, 1);
}

// Not inlined, so that the jump spoils no variable of a test's.
[[gnu::noinline]] void jump_out_of_two_timers() {
    if (setjmp(back) == 0)
        outer_function(jump_back);
}

} // namespace

TEST(a_watched_timer_is_open_only_while_it_runs_and_gives_no_false_line) {
    use_fake_clock_and_log("limit=off");
    for (const auto shape : {ended_each_way, returns_early, restarts, one_after_another,
                             jumps_over_the_declaration, outlasts_a_scope}) {
        for (int round = 0; round < 2; round++)
            shape(expect_one_just_begun, expect_none_open);
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.health.misuse, 0);
    ASSERT_SUM(snapshot.totals("literal").total_ns, 36 * sec);
    ASSERT_SUM(snapshot.totals("restarted").total_ns, 12 * sec);
}

TEST(the_innermost_of_hung_timers_is_reported_under_its_function_with_the_requests_label) {
    use_fake_clock_and_log("limit=off");
    LATMET_SCOPE("request");
    latmet_scope_label("job 7");
    advance(1 * ms);
    outer_function([] {
        advance(24 * sec);
        latmet_tick();
        ASSERT_CONTAINS(open_paths(), "outer_function ");
    });
    expect_line(LOG_WARNING, "Still running in inner_function: usec=24000000 began=TIME thread=" +
                                 std::to_string(gettid()) + " in=\"job 7\"");
    ASSERT_TEXT(open_paths(), "request ");
}

TEST(a_timer_of_a_switched_off_function_is_not_watched_and_is_still_recorded) {
    use_fake_clock_and_log("inner_function:enabled=off");
    outer_function([] { ASSERT_TEXT(open_paths(), "outer_function "); });
    ck_assert_uint_eq(Snapshot().totals("inner").count, 1);
}

TEST(a_jump_out_of_watched_timers_is_noticed_by_the_next_timer_or_scope_or_scopes_end) {
    use_fake_clock_and_log();
    { LATMET_SCOPE("next"); }
    jump_out_of_two_timers();
    ASSERT_CONTAINS(open_paths(), "inner_function ");
    jump_out_of_two_timers();
    ck_assert_uint_eq(Snapshot().open.size, 2);
    { LATMET_SCOPE("next"); }
    ASSERT_TEXT(open_paths(), "");
    {
        LATMET_SCOPE("round");
        jump_out_of_two_timers();
    }
    ASSERT_TEXT(open_paths(), "");
    ck_assert_uint_eq(Snapshot().health.misuse, 3);
}

TEST(a_watched_timer_goes_on_in_a_fork_child) {
    static pid_t child;
    LATMET_SCOPE("round");
    outer_function([] {
        child = fork();
        ck_assert_uint_eq(Snapshot().open.size, 3);
    });
    ASSERT_TEXT(open_paths(), "round ");
    ck_assert_uint_eq(Snapshot().totals("outer").count, 1);
    if (child == 0)
        _exit(EXIT_SUCCESS);
    ck_assert_int_eq(wait_for_child(child), 0);
}
