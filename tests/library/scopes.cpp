#include "latmet/latmet.hpp"
#include "library/fixture.hpp"

#include <future>
#include <memory>
#include <unistd.h>

using namespace test;

namespace {

[[gnu::always_inline]] inline void inlined_helper(const char *name) {
    LATMET_SCOPE(name);
}

void recurse(int depth) {
    LATMET_SCOPE("f");
    advance(1 * ms);
    if (depth > 1)
        recurse(depth - 1);
}

void assert_row(const std::string &path, uint64_t count, uint64_t open, uint64_t oldest_ms,
                uint64_t spent_ms) {
    const Snapshot snapshot;
    const latmet::stats::Timer &timer = snapshot.timer(path);
    ck_assert_uint_eq(timer.totals.count, count);
    ck_assert_uint_eq(timer.open_count, open);
    ck_assert_uint_eq(timer.oldest_open_ns, oldest_ms * ms);
    ck_assert_uint_eq(timer.totals.total_ns.saturated() + timer.open_ns.saturated(), spent_ms * ms);
}

std::string slowest_of(const std::string &path) {
    const Snapshot snapshot;
    std::string list;
    for (const latmet::stats::LabelledCall &call : snapshot.timer(path).slowest)
        list += str(call.label) + " ";
    return list;
}

} // namespace

// The time spent so far is what a reader subtracts to get `busy`.
TEST(two_threads_nested_scopes_are_seen_open_and_finished_at_each_second) {
    use_fake_clock_and_log("limit=off");
    ASSERT_TEXT(Snapshot().paths(), "");
    std::promise<void> begun, may_end;
    set_time(100 * ms);
    std::thread other([&] {
        LATMET_SCOPE("req");
        begun.set_value();
        may_end.get_future().wait();
    });
    begun.get_future().wait();
    {
        set_time(200 * ms);
        LATMET_SCOPE("req");
        {
            set_time(300 * ms);
            LATMET_SCOPE("db");
            set_time(400 * ms);
            may_end.set_value();
            other.join();
            set_time(500 * ms);
        }
        {
            set_time(800 * ms);
            LATMET_SCOPE("db");
            set_time(1 * sec);
            assert_row("req", 1, 1, 800, 1100);
            assert_row("req/db", 1, 1, 200, 400);
            set_time(2 * sec);
            assert_row("req", 1, 1, 1800, 2100);
            assert_row("req/db", 1, 1, 1200, 1400);
            set_time(2300 * ms);
        }
        set_time(2500 * ms);
    }
    set_time(3 * sec);
    assert_row("req", 2, 0, 0, 2600);
    assert_row("req/db", 2, 0, 0, 1700);
    ASSERT_SUM(Snapshot().totals("req").self_ns, 900 * ms);
    ck_assert_uint_eq(Snapshot().uptime_ns, 3 * sec);
}

TEST(recursion_makes_levels_and_only_scopes_nest) {
    use_fake_clock_and_log();
    {
        LATMET_SCOPE("outer");
        recurse(2);
        DEF_TIMERS;
        START_TIMER;
        latmet_span span = LATMET_BEGIN("span");
        advance(5 * ms);
        latmet_end(&span);
        END_TIMER2("classic");
        LATMET_RECORD("recorded", 1 * ms);
    }
    const Snapshot snapshot;
    ASSERT_TEXT(snapshot.paths(), "outer outer/f outer/f/f span classic recorded");
    ASSERT_SUM(snapshot.totals("outer").self_ns, 5 * ms);
    ASSERT_SUM(snapshot.totals("outer/f").self_ns, 1 * ms);
    ASSERT_SUM(snapshot.totals("span").self_ns, 5 * ms);
}

TEST(a_call_is_never_booked_under_another_name) {
    inlined_helper("first");
    inlined_helper("second");
    char buffer[8] = "a";
    for (const char letter : {'a', 'b'}) {
        buffer[0] = letter;
        LATMET_SCOPE(buffer);
        LATMET_RECORD("db_" + std::string(1, letter), 1);
    }
    ASSERT_TEXT(Snapshot().paths(), "first second a db_a b db_b");
}

TEST(equal_paths_are_one_row_however_they_are_reached) {
    {
        LATMET_SCOPE("a");
        LATMET_SCOPE("b/c");
    }
    {
        LATMET_SCOPE_AT(latmet_get_site("a/b"), 0);
        LATMET_SCOPE("c");
    }
    LATMET_RECORD("a/b/c", 1);
    ck_assert_uint_eq(Snapshot().totals("a/b/c").count, 3);
}

TEST(names_that_become_equal_once_cleaned_or_cut_are_one_row) {
    const std::string start(254, 'x');
    for (const std::string &name : {std::string("a\xfe"), std::string("a\xff"), std::string("a�"),
                                    start + "é", start + "€", start})
        LATMET_RECORD(name, 1);
    ASSERT_TEXT(Snapshot().paths(), "a� " + start);
    ck_assert_uint_eq(Snapshot().totals(start).count, 3);
}

TEST(a_null_or_empty_name_is_misuse_and_records_nothing) {
    for (const char *name : {static_cast<const char *>(nullptr), ""}) {
        LATMET_SCOPE(name);
        latmet_span span = LATMET_BEGIN(name);
        latmet_end(&span);
        LATMET_RECORD(name, 1);
        LATMET_COUNT(name, 1);
    }
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.timers.size + snapshot.counters.size, 0);
    ck_assert_uint_eq(snapshot.health.misuse, 8);
}

TEST(scopes_inside_a_switched_off_one_attach_to_the_nearest_that_is_on) {
    use_fake_clock_and_log("middle:enabled=off");
    for (int round = 0; round < 2; round++) {
        LATMET_SCOPE("outer");
        {
            LATMET_SCOPE("middle");
            scope_taking("inner", 1 * ms, "inner item");
            latmet_scope_label("middle item");
        }
        if (round == 1)
            latmet_scope_label("outer item");
    }
    ASSERT_TEXT(Snapshot().paths(), "outer outer/inner");
    ASSERT_TEXT(slowest_of("outer"), "outer item ");
    ASSERT_TEXT(slowest_of("outer/inner"), "inner item inner item ");
}

TEST(a_site_switched_on_or_off_during_a_call_records_nothing) {
    use_fake_clock_and_log("enabled=off");
    for (const char *change : {"enabled=on", "enabled=off"}) {
        DECL_LATENCY_TIMER;
        LATMET_SCOPE("scope");
        const latmet::Span span("span");
        START_LATENCY_TIMER();
        configure(change);
        advance(9 * sec);
        END_LATENCY_TIMER({1, 0});
    }
    ASSERT_TEXT(Snapshot().paths(), "");
}

TEST(a_slow_scope_names_its_label_and_self_time) {
    use_fake_clock_and_log();
    {
        LATMET_SCOPE_LIMIT("req", std::chrono::milliseconds(10));
        latmet::scope_label(std::string("GET \"/\"\n"));
        scope_taking("db", 8 * ms);
        advance(3 * ms);
    }
    expect_line(
        LOG_WARNING,
        warning("req", 11000, " label=\"GET \\\"/\\\"\\n\" self_usec=3000 steps=\"db=8000\""));
    const Snapshot snapshot;
    ASSERT_TEXT(str(snapshot.slow_calls[0].label), "GET \"/\"\n");
    ck_assert_uint_eq(snapshot.slow_calls[0].thread, static_cast<uint64_t>(gettid()));
}

TEST(a_label_is_copied_cut_and_not_inherited_by_the_next_call) {
    use_fake_clock_and_log();
    {
        LATMET_SCOPE("call");
        latmet_scope_label((std::string(251, 'x') + "ééé").c_str());
        ASSERT_TEXT(str(Snapshot().open[0].label), std::string(251, 'x') + "...");
        latmet_scope_label(std::string(255, 'y').c_str());
        ASSERT_TEXT(str(Snapshot().open[0].label), std::string(255, 'y'));
    }
    LATMET_SCOPE("call");
    ASSERT_TEXT(str(Snapshot().open[0].label), "");
}

TEST(the_slowest_setting_bounds_a_rows_labelled_calls) {
    use_fake_clock_and_log();
    for (const uint64_t n : {3U, 9U, 1U, 12U, 7U, 5U, 11U, 2U, 10U, 8U, 4U, 6U})
        scope_taking("call", n * ms, std::to_string(n).c_str());
    scope_taking("call", 500 * ms);
    ASSERT_TEXT(slowest_of("call"), "12 11 10 9 8 7 6 5 ");
    configure("slowest=2");
    ASSERT_TEXT(slowest_of("call"), "12 11 ");
    configure("slowest=1000");
    for (int i = 0; i < 1100; i++)
        scope_taking("call", 1 * us, "quick");
    ck_assert_uint_eq(Snapshot().timer("call").slowest.size, 1000);
    configure("slowest=0");
    scope_taking("call", 900 * ms, "worst");
    ASSERT_TEXT(slowest_of("call"), "");
}

TEST(the_end_of_a_scope_whose_start_was_jumped_over_is_harmless) {
    use_fake_clock_and_log();
    LATMET_SCOPE("open");
    latmet_scope_ ended = latmet_scope_begin_(LATMET_SITE("ended"), 0);
    latmet_scope_ leftover{};
    leftover.private_[0] = ended.private_[0]; // a plain start fills in no other word
    latmet_scope_end_(&ended);
    for (const uint64_t dirt :
         {uint64_t{1}, uint64_t{2}, uint64_t{0x4141414141414141}, UINT64_MAX}) {
        for (unsigned kept = 0; kept < 64; kept++) {
            latmet_scope_ scope = leftover;
            for (unsigned word = 0; word < 6; word++)
                scope.private_[word] = (kept >> word & 1) != 0 ? scope.private_[word] : dirt;
            latmet_scope_end_(&scope);
        }
    }
    ASSERT_TEXT(Snapshot().paths(), "open open/ended");
    ck_assert_uint_eq(Snapshot().totals("open/ended").count, 1);
    ck_assert_uint_eq(Snapshot().open.size, 1);
}
