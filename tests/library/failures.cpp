#include "latmet/latmet.hpp"
#include "library/fixture.hpp"

#include <stdexcept>

using namespace test;

namespace {

void expect_failures(const std::string &path, uint64_t calls, uint64_t failed, uint64_t failed_ns) {
    const Snapshot snapshot;
    const latmet::stats::Timer &timer = snapshot.timer(path);
    ck_assert_uint_eq(timer.totals.count, calls);
    ck_assert_uint_eq(count_of(timer.histogram), calls);
    ck_assert_uint_eq(timer.failed.count, failed);
    ck_assert_uint_eq(count_of(timer.failed.histogram), failed);
    ASSERT_SUM(timer.failed.total_ns, failed_ns);
}

void may_throw(bool does) {
    LATMET_SCOPE_TRY("try");
    advance(1 * ms);
    if (does)
        throw std::runtime_error("no");
}

} // namespace

TEST(failed_calls_of_each_kind_count_in_their_row_and_apart) {
    use_fake_clock_and_log();
    for (int i = 0; i < 100; i++) {
        const bool fails = i % 5 != 0;
        const uint64_t ns = fails ? 1 * us : 10 * ms;
        LATMET_SCOPE("outer");
        latmet_span span = LATMET_BEGIN("span");
        latmet_span copy = span;
        {
            LATMET_SCOPE("scope");
            advance(ns);
            if (fails) {
                latmet_scope_fail();
                latmet_span_fail(&copy);
            }
        }
        latmet_end(&span);
        (fails ? latmet_record_failed : latmet_record)(LATMET_SITE("recorded"), ns);
    }
    for (const char *path : {"outer/scope", "span", "recorded"}) {
        expect_failures(path, 100, 80, 80 * us);
        ASSERT_SUM(Snapshot().totals(path).total_ns, 80 * us + 200 * ms);
    }
    expect_failures("outer", 100, 0, 0);
}

TEST(a_failure_outside_every_scope_or_in_a_switched_off_one_marks_nothing) {
    use_fake_clock_and_log("off:enabled=off");
    latmet_scope_fail();
    {
        LATMET_SCOPE("on");
        LATMET_SCOPE("off");
        latmet_scope_fail();
    }
    expect_failures("on", 1, 0, 0);
}

TEST(a_try_scope_fails_only_when_an_exception_leaves_it) {
    use_fake_clock_and_log();
    struct TimesItsEnd {
        ~TimesItsEnd() { LATMET_SCOPE_TRY("destructor"); }
    };
    {
        LATMET_SCOPE_TRY("catcher");
        may_throw(false);
        try {
            const TimesItsEnd unwound;
            may_throw(true);
        } catch (const std::runtime_error &error) {
            ASSERT_TEXT(error.what(), "no");
        }
    }
    expect_failures("catcher/try", 2, 1, 1 * ms);
    expect_failures("catcher/destructor", 1, 0, 0);
    expect_failures("catcher", 1, 0, 0);
}

TEST(lines_tell_of_failures_only_where_there_are_any) {
    use_fake_clock_and_log("limit=5ms; interval=1s");
    latmet_record_failed(LATMET_SITE("call"), 6 * ms);
    expect_line(LOG_WARNING, warning("call", 6000, " failed=true"));
    ck_assert(Snapshot().slow_calls[0].failed);
    for (const bool any : {true, false}) {
        advance(1 * sec);
        LATMET_RECORD("call", 1 * ms);
        const std::string line = take_lines().at(0).text;
        ck_assert(line.ends_with(any ? " errors=1" : " window_sec=1.000"));
    }
}

TEST(only_a_row_that_fails_pays_for_it_in_memory) {
    LATMET_RECORD("first", 1);
    const auto cost_of = [](void (*record)(latmet_site *, uint64_t), const char *name) {
        const uint64_t before = Snapshot().health.memory_bytes;
        latmet_record(latmet_get_site(name), 1);
        record(latmet_get_site(name), 1);
        return Snapshot().health.memory_bytes - before;
    };
    ck_assert_uint_lt(cost_of(latmet_record, "a") + 2048, cost_of(latmet_record_failed, "b"));
}
