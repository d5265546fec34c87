// The holder in the slow line of a wait during which the lock changed hands.
#include "incidents/stage.hpp"
#include "latmet/latmet.hpp"

#include <optional>

using namespace test;

namespace {

// A lock that the test passes from one holder to the next, past the thread that waits for it. It
// looks like a glibc mutex to latmet, so that no scheduler decides who gets it next.
class PassedLock {
public:
    pthread_mutex_t *native_handle() { return &state_; }
    static bool try_lock() { return false; }
    void lock() { waiters_turn.pass(); }
    static void unlock() {}
    void take() { __atomic_store_n(&state_.__data.__owner, gettid(), __ATOMIC_RELAXED); }

    Gate waiters_turn;

private:
    pthread_mutex_t state_ = PTHREAD_MUTEX_INITIALIZER;
};

// Takes the lock in a scope, which lasts until this is destroyed.
class Turn {
public:
    Turn(PassedLock &lock, const char *scope)
        : actor_("holder", [this, &lock, scope] {
              LATMET_SCOPE(scope);
              lock.take();
              end_.pass();
          }) {
        end_.wait_until_reached();
    }
    ~Turn() { end_.open(); }

private:
    Gate end_;
    Actor actor_;
};

struct Handover {
    uint64_t first_ms;
    uint64_t second_ms;
    bool has_ticks = false;
};

// A wait behind "first" and then behind "second". Returns the `holder_in` of its slow line.
std::string holder_after(Handover handover) {
    static int scene;
    const std::string name = "wait" + std::to_string(scene++);
    const auto pass_time = [&](uint64_t milliseconds) {
        for (uint64_t i = 0; i < milliseconds; i += 10) {
            advance(10 * ms);
            if (handover.has_ticks)
                latmet_tick();
        }
    };
    PassedLock lock;
    std::optional<Turn> turn(std::in_place, lock, "first");
    const Actor waiter("waiter", [&] { LATMET_LOCK_GUARD(name, lock); });
    lock.waiters_turn.wait_until_reached();
    pass_time(handover.first_ms);
    turn.emplace(lock, "second");
    pass_time(handover.second_ms);
    turn.reset();
    lock.waiters_turn.open();
    const Line line = line_with({"from " + name + ':'});
    ck_assert(line["holder"].empty() == line["holder_in"].empty());
    return line["holder_in"];
}

void watch_waits() {
    use_fake_clock(sec);
    watch("limit=off; wait*:limit=5ms");
}

} // namespace

TEST(with_ticks_the_holder_is_the_thread_that_had_the_lock_for_most_of_the_wait) {
    watch_waits();
    ASSERT_TEXT(holder_after({30, 700, true}), "second");
    ASSERT_TEXT(holder_after({700, 30, true}), "first");
}

TEST(with_no_tick_the_first_holder_is_named_only_if_its_call_lasted_for_most_of_the_wait) {
    watch_waits();
    ASSERT_TEXT(holder_after({30, 700}), "");
    ASSERT_TEXT(holder_after({700, 30}), "first");
}

TEST(a_first_holder_that_comes_back_late_in_the_wait_is_not_named) {
    watch_waits();
    PassedLock lock;
    std::optional<Actor> waiter;
    for (const bool is_first : {true, false}) {
        if (!is_first)
            advance(700 * ms);
        LATMET_SCOPE("quick_put");
        if (is_first) {
            lock.take();
            waiter.emplace("waiter", [&] { LATMET_LOCK_GUARD("wait", lock); });
            lock.waiters_turn.wait_until_reached();
            advance(30 * ms);
        } else {
            lock.waiters_turn.open();
            waiter.reset();
        }
    }
    ASSERT_LACKS(line_with({"from wait:"}).text, "holder");
}

TEST(a_holder_that_one_tick_saw_at_the_end_of_a_wait_is_not_named) {
    watch_waits();
    PassedLock lock;
    std::optional<Turn> turn(std::in_place, lock, "rebuild");
    const Actor waiter("waiter", [&] { LATMET_LOCK_GUARD("wait", lock); });
    lock.waiters_turn.wait_until_reached();
    advance(700 * ms);
    turn.emplace(lock, "quick_put");
    advance(30 * ms);
    latmet_tick();
    lock.waiters_turn.open();
    ASSERT_TEXT(line_with({"from wait:"})["holder_in"], "rebuild");
}

// The first holder's call goes on, so only the end of the other wait shows the change of hands.
TEST(with_no_tick_a_wait_that_another_wait_overtook_has_no_holder) {
    watch_waits();
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    LATMET_SCOPE("quick_put");
    pthread_mutex_lock(&mutex);
    Gate rebuild;
    const Work wait = [&] {
        LATMET_LOCK("wait", &mutex);
        rebuild.pass();
        pthread_mutex_unlock(&mutex);
    };
    const Actor waiters[] = {{"waiter", wait}, {"waiter", wait}};
    ck_assert(eventually([] { return Snapshot().open.size == 3; }));
    for (const Actor &waiter : waiters)
        waiter.wait_until_blocked();
    advance(30 * ms);
    pthread_mutex_unlock(&mutex);
    rebuild.wait_until_reached();
    advance(700 * ms);
    rebuild.open();
    ASSERT_TEXT(line_with({"usec=30000 "})["holder_in"], "quick_put");
    ASSERT_LACKS(line_with({"usec=730000 "}).text, "holder");
}
