#include "incidents/stage.hpp"
#include "os/time.hpp"

#include <barrier>
#include <deque>
#include <syslog.h>

using namespace test;

namespace {

using Take = std::function<void(pthread_mutex_t *)>;

void take_plainly(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
}

void take_by_name(pthread_mutex_t *mutex) {
    LATMET_LOCK("lock", mutex);
}

// Each thread has one mutex, and takes the next one's. The first `timed` are in a scope. Gives
// their IDs, once all are blocked.
std::vector<std::string> start_ring(size_t size, const Take &take, size_t timed = SIZE_MAX) {
    if (under_tsan)
        skip("ThreadSanitizer reports the order of the locks");
    // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the threads never end
    auto *mutexes = new pthread_mutex_t[size]();
    auto *all_have_one = new std::barrier<>(static_cast<ptrdiff_t>(size));
    std::deque<Actor> actors;
    for (size_t i = 0; i < size; i++) {
        const Work cross = [=] {
            pthread_mutex_lock(&mutexes[i]);
            all_have_one->arrive_and_wait();
            take(&mutexes[(i + 1) % size]);
        };
        actors.emplace_back("ring", [=] {
            if (i >= timed)
                return cross();
            LATMET_SCOPE("transfer" + std::to_string(i));
            cross();
        });
    }
    // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
    std::vector<std::string> ids;
    for (Actor &actor : actors) {
        actor.wait_until_blocked();
        actor.abandon();
        ids.push_back(actor.id());
    }
    return ids;
}

size_t deadlock_lines() {
    return lines_with({"Deadlock"}).size();
}

} // namespace

TEST(a_deadlock_gets_one_line_with_its_cycle_at_the_second_tick) {
    skip_unless_system_calls_show();
    watch("limit=1ms");
    const auto ids = start_ring(3, take_plainly, 1);
    tick(1);
    ck_assert_uint_eq(deadlock_lines() + Snapshot().deadlocks.size, 0);
    tick(5);
    ck_assert_uint_eq(deadlock_lines(), 1);
    const Line line = line_with({"Deadlock"});
    ck_assert_int_eq(line.priority, LOG_ERR);
    ASSERT_TEXT(line.text, "Deadlock among 3 threads: " + ids[0] +
                               " \"ring\" in \"transfer0\" waits for " + ids[1] + "; " + ids[1] +
                               " \"ring\" waits for " + ids[2] + "; " + ids[2] +
                               " \"ring\" waits for " + ids[0]);
    ASSERT_CONTAINS(exported(LATMET_JSON),
                    "\"deadlocks\":[[" + ids[0] + ',' + ids[1] + ',' + ids[2] + "]]");
}

TEST(each_deadlock_gets_its_own_line_and_a_thread_can_deadlock_alone) {
    watch("limit=1ms");
    start_ring(2, take_by_name);
    tick(3);
    start_ring(1, take_by_name);
    tick(3);
    ck_assert_uint_eq(deadlock_lines(), 2);
    line_with({"Deadlock among 2 threads: ", "in \"transfer1/lock\""});
    line_with({"Deadlock among 1 threads: "});
    ck_assert_uint_eq(Snapshot().deadlocks.size, 2);
}

TEST(a_deadlock_of_named_locks_is_found_after_setuid) {
    const int status = status_of_child([] {
        become_nobody();
        watch(watchful);
        const auto ids = start_ring(2, take_by_name);
        ASSERT_CONTAINS(line_with({"Deadlock among 2 threads:"}).text, "waits for " + ids[0]);
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_long_cycle_is_cut_in_its_line_and_whole_in_the_snapshot) {
    watch("limit=1ms");
    start_ring(40, take_by_name);
    ck_assert(eventually([] {
        tick(1);
        return deadlock_lines() != 0;
    }));
    ck_assert(line_with({"Deadlock among 40 threads:"}).text.ends_with("; and 8 more"));
    ck_assert_uint_eq(Snapshot().deadlocks[0].size, 40);
}

TEST(a_cycle_of_timed_waits_has_holders_and_is_no_deadlock) {
    skip_unless_system_calls_show();
    watch("stuck=1ms");
    start_ring(2, [](pthread_mutex_t *mutex) {
        const timespec deadline{time(nullptr) + 3600, 0};
        pthread_mutex_timedlock(mutex, &deadline);
    });
    tick(5);
    line_with({"Still running in transfer0", "holder_in=\"transfer1\""});
    ck_assert_uint_eq(deadlock_lines(), 0);
}

// A tick reads the clock before it looks at each thread, and here that hands the lock over. So each
// is seen to wait for the other, tick after tick.
TEST(threads_that_pass_a_lock_back_and_forth_are_no_deadlock) {
    static thread_local Work before_reading;
    latmet_set_clock(
        [](void *) {
            if (before_reading)
                before_reading();
            return latmet::os::monotonic_ns();
        },
        nullptr);
    watch("limit=0s; lock:limit=off");
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    std::atomic<int> wanted{0};
    std::atomic<int> holder{-1};
    const auto pass = [&](int self) {
        LATMET_SCOPE("loop");
        while (wanted != -1) {
            take_by_name(&mutex);
            for (holder = self; wanted == self;)
                usleep(100);
            pthread_mutex_unlock(&mutex);
            while (holder == self && wanted != -1)
                usleep(100);
        }
    };
    const Actor actors[] = {{"one", [&] { pass(0); }}, {"other", [&] { pass(1); }}};
    const auto hand_to = [&](int next) {
        wanted = next;
        ck_assert(eventually([&] { return holder == next; }));
        actors[1 - next].wait_until_blocked();
    };
    for (const int first : {0, 0, 0, 1, 1, 1}) {
        hand_to(first);
        before_reading = [&] { hand_to(1 - wanted); };
        latmet_tick();
        before_reading = nullptr;
    }
    wanted = -1;
    ck_assert_uint_eq(deadlock_lines(), 0);
}
