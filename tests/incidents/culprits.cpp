// Which calls are stuck, and whose lines come first.
#include "incidents/stage.hpp"

#include <deque>
#include <mutex>

using namespace test;

namespace {

size_t stuck_lines() {
    return lines_with({"Still running"}).size();
}

// Twenty requests that began at 0 s wait for one that began at 1 s.
class Convoy {
public:
    Convoy() {
        for (int i = 0; i < 20; i++) {
            actors_.emplace_back("victim", [this] {
                LATMET_SCOPE("request");
                start_.pass();
                const std::lock_guard hold(mutex_);
            });
            actors_.back().wait_until_blocked();
        }
        set_time(sec);
        actors_.emplace_back("culprit", [this] {
            LATMET_SCOPE("request");
            latmet_scope_label("the culprit");
            {
                const std::lock_guard hold(mutex_);
                disk_.pass();
            }
            finish_.pass();
        });
        disk_.wait_until_reached();
        start_.open();
        for (const Actor &actor : actors_)
            actor.wait_until_blocked();
    }

    // The culprit's call ends last.
    ~Convoy() {
        disk_.open();
        while (actors_.size() > 1)
            actors_.pop_front();
        finish_.open();
    }

    std::string culprit() const { return actors_.back().id(); }

private:
    std::mutex mutex_;
    Gate start_;
    Gate disk_;
    Gate finish_;
    std::deque<Actor> actors_;
};

} // namespace

TEST(in_a_convoy_the_holders_line_comes_first_and_it_is_no_deadlock) {
    skip_unless_system_calls_show();
    use_fake_clock();
    watch("limit=off");
    const Convoy convoy;
    tick_at(11);
    tick_at(12);
    const std::vector<Line> lines = lines_with({});
    ck_assert_uint_eq(lines.size(), 5);
    ASSERT_TEXT(lines[0]["label"], "the culprit");
    ASSERT_TEXT(lines[0]["syscall"], "read");
    ASSERT_TEXT(lines[1]["holder"], convoy.culprit());
    ck_assert_uint_eq(Snapshot().deadlocks.size, 0);
}

TEST(the_holders_stuck_and_slow_lines_get_past_a_limit_that_its_victims_have_used_up) {
    skip_unless_system_calls_show();
    use_fake_clock();
    watch("limit=1s");
    {
        const Convoy convoy;
        tick_at(10);
        ck_assert_uint_eq(stuck_lines(), 5);
        tick_at(11);
        ASSERT_TEXT(lines_with({"Still running"}).at(5)["thread"], convoy.culprit());
    }
    const std::vector<Line> slow = lines_with({"processing time"});
    ck_assert_uint_eq(slow.size(), 1);
    ASSERT_TEXT(slow[0]["label"], "the culprit");
}

TEST(with_no_holder_the_oldest_call_is_the_culprit) {
    use_fake_clock();
    watch("limit=1s; burst=1");
    latmet_span spans[10];
    for (latmet_span &span : spans)
        span = LATMET_BEGIN("call");
    latmet_span_label(&spans[5], "oldest");
    set_time(sec);
    for (latmet_span &span : spans) {
        if (&span != &spans[5]) {
            latmet_cancel(&span);
            span = LATMET_BEGIN("call");
        }
    }
    set_time(11 * sec);
    LATMET_RECORD("call", 2 * sec);
    latmet_tick();
    ck_assert_uint_eq(stuck_lines(), 1);
    ASSERT_TEXT(line_with({"Still running"})["label"], "oldest");
}

TEST(culprits_have_a_bounded_reserve_and_wait_when_it_is_used_up) {
    use_fake_clock();
    watch("stuck=1ms; burst=1; limit=off; quiet:burst=0");
    for (int i = 0; i < 50; i++) {
        LATMET_SCOPE(i == 0 ? "quiet" : "call");
        advance(2 * ms);
        latmet_tick();
    }
    ck_assert_uint_eq(stuck_lines(), 1 + 10);
    ck_assert(lines_with({"quiet"}).empty());
    LATMET_SCOPE("call");
    tick_at(9);
    ck_assert_uint_eq(stuck_lines(), 11);
    tick_at(11);
    ck_assert_uint_eq(stuck_lines(), 12);
}

TEST(a_snapshot_that_cannot_list_every_open_call_keeps_holders_and_stuck_calls) {
    skip_unless_system_calls_show();
    use_fake_clock();
    watch("limit=1s; burst=0; stuck:stuck=1s");
    for (int i = 0; i < 1000; i++)
        LATMET_BEGIN("older");
    const Convoy convoy;
    set_time(2 * sec);
    LATMET_BEGIN("stuck");
    tick_at(3);
    const Snapshot snapshot;
    ck_assert_uint_eq(snapshot.open.size, 1000);
    ASSERT_TEXT(str(snapshot.open[998].label), "the culprit");
    ASSERT_TEXT(str(snapshot.open[999].path), "stuck");
}

TEST(time_in_a_scope_that_is_meant_to_last_makes_nothing_round_it_stuck) {
    use_fake_clock();
    watch("limit=off; poll:stuck=off");
    LATMET_SCOPE("request");
    {
        LATMET_SCOPE("handler");
        set_time(2 * sec);
        LATMET_SCOPE("poll");
        tick_at(100);
        ck_assert(!Snapshot().open[0].stuck);
    }
    for (int i = 0; i < 10; i++) {
        LATMET_SCOPE("poll");
        LATMET_SCOPE("poll");
        advance(10 * sec);
    }
    tick_at(207);
    ck_assert_uint_eq(stuck_lines(), 0);
    tick_at(208);
    ck_assert_uint_eq(line_with({"Still running in request:"}).number("usec"), 208000000);
    ck_assert(Snapshot().open[0].stuck);
}

TEST(stuck_off_for_every_row_excuses_nothing) {
    use_fake_clock();
    watch("limit=off; stuck=off; request:stuck=1s");
    LATMET_SCOPE("request");
    LATMET_SCOPE("db");
    tick_at(1);
    line_with({"Still running in request:"});
}

TEST(a_stuck_call_with_no_label_has_that_of_the_nearest_scope_round_it) {
    use_fake_clock();
    watch("limit=off");
    LATMET_SCOPE("connection");
    latmet_scope_label("10.0.0.7");
    LATMET_SCOPE("request");
    latmet_scope_label("GET /cart");
    LATMET_SCOPE("db");
    tick_at(10);
    ASSERT_CONTAINS(line_with({"in connection/request/db:"}).text,
                    " in=\"GET /cart\" thread_name=");
    const Snapshot snapshot;
    ASSERT_TEXT(str(snapshot.open[1].in), "");
    ASSERT_TEXT(str(snapshot.open[2].in), "GET /cart");
}
