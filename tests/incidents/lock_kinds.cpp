// Each of glibc's kinds of lock and ways to wait, as the table in latmet-why(7) lists them.
#include "incidents/stage.hpp"

#include <deque>
#include <threads.h>

using namespace test;

namespace {

// How to make a lock, hold it, and wait for it.
struct LockCase {
    std::string name;
    std::function<void(void *lock)> make;
    std::function<void(void *lock)> hold;
    std::function<void(void *lock)> wait;
    bool has_timeout = false;
};

union AnyLock {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    mtx_t c11;
};

template <class Lock, class... Rest>
auto calling(int (*function)(Lock *, Rest...), std::type_identity_t<Rest>... rest) {
    return [=](void *lock) { ck_assert_int_eq(function(static_cast<Lock *>(lock), rest...), 0); };
}

// Far ahead on any clock.
const timespec far_ahead{time(nullptr) + 3600, 0};

auto making_mutex(int type, int robustness, int protocol, int sharing) {
    return [=](void *lock) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_settype(&attributes, type);
        pthread_mutexattr_setrobust(&attributes, robustness);
        pthread_mutexattr_setprotocol(&attributes, protocol);
        pthread_mutexattr_setpshared(&attributes, sharing);
        calling(pthread_mutex_init, &attributes)(lock);
    };
}

std::vector<LockCase> mutex_cases(int protocol) {
    std::vector<LockCase> cases;
    const auto lock = calling(pthread_mutex_lock);
    for (const int type : {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK,
                           PTHREAD_MUTEX_ADAPTIVE_NP}) {
        for (const int robustness : {PTHREAD_MUTEX_STALLED, PTHREAD_MUTEX_ROBUST}) {
            if (protocol == PTHREAD_PRIO_PROTECT && robustness == PTHREAD_MUTEX_ROBUST)
                continue; // glibc has no such mutex
            const int sharing = type % 2 == 0 ? PTHREAD_PROCESS_PRIVATE : PTHREAD_PROCESS_SHARED;
            const auto make = making_mutex(type, robustness, protocol, sharing);
            const std::string name = std::to_string(type) + '.' + std::to_string(robustness);
            cases.push_back({"lock" + name, make, lock, lock});
            cases.push_back(
                {"timed" + name, make, lock, calling(pthread_mutex_timedlock, &far_ahead), true});
        }
    }
    return cases;
}

std::vector<LockCase> rwlock_cases(int kind) {
    const auto make = [=](void *lock) {
        pthread_rwlockattr_t attributes;
        pthread_rwlockattr_init(&attributes);
        pthread_rwlockattr_setkind_np(&attributes, kind);
        calling(pthread_rwlock_init, &attributes)(lock);
    };
    const auto read = calling(pthread_rwlock_rdlock);
    const auto write = calling(pthread_rwlock_wrlock);
    const auto declared_read = [=](void *lock) {
        read(lock);
        latmet_hold_begin(lock);
    };
    const auto timed_write = calling(pthread_rwlock_timedwrlock, &far_ahead);
    return {{"read", make, write, read},
            {"write", make, write, write},
            {"behind_reader", make, declared_read, write},
            {"timed_read", make, write, calling(pthread_rwlock_timedrdlock, &far_ahead), true},
            {"timed_write", make, write, timed_write, true},
            {"timed_behind_reader", make, declared_read, timed_write, true},
            {"clock_read", make, write,
             calling(pthread_rwlock_clockrdlock, CLOCK_MONOTONIC, &far_ahead), true},
            {"clock_write", make, write,
             calling(pthread_rwlock_clockwrlock, CLOCK_MONOTONIC, &far_ahead), true}};
}

// Makes a cycle for each case. One thread waits in the case's way, and the other for a plain mutex.
void expect_holders_and_deadlocks(const std::vector<LockCase> &cases) {
    skip_unless_system_calls_show();
    skip_if_instrumented("objects to the cycles, or lacks some kinds of lock");
    use_fake_clock(sec);
    watch("limit=off; burst=100");
    struct Cycle {
        AnyLock lock{};
        pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
        std::atomic<bool> both_hold{false};
        std::string holder;
        std::string waiter;
    };
    static std::deque<Cycle> &cycles = *new std::deque<Cycle>;
    for (const LockCase &each : cases) {
        Cycle &cycle = cycles.emplace_back();
        each.make(&cycle.lock);
        Gate gate;
        Actor waiter("waiter", [&] {
            LATMET_SCOPE(each.name);
            pthread_mutex_lock(&cycle.plain);
            gate.pass();
            cycle.both_hold = true;
            each.wait(&cycle.lock);
        });
        gate.wait_until_reached();
        cycle.holder = block_in("holder", [&] {
            each.hold(&cycle.lock);
            pthread_mutex_lock(&cycle.plain);
        });
        gate.open();
        wait_for(cycle.both_hold);
        waiter.wait_until_blocked();
        waiter.abandon();
        cycle.waiter = waiter.id();
    }
    tick_until_stuck();
    tick_until_stuck();
    for (size_t i = 0; i < cases.size(); i++) {
        ASSERT_CONTAINS(stuck_line_of(cycles[i].waiter).text, " holder=" + cycles[i].holder + ' ');
        const size_t deadlocks = lines_with({"Deadlock", '"' + cases[i].name + '"'}).size();
        ck_assert_msg(deadlocks == (cases[i].has_timeout ? 0 : 1), "%s", cases[i].name.c_str());
    }
}

} // namespace

TEST(every_type_of_mutex_has_a_holder_and_a_deadlock_unless_its_wait_is_timed) {
    expect_holders_and_deadlocks(mutex_cases(PTHREAD_PRIO_NONE));
}

TEST(so_has_every_type_of_mutex_that_inherits_priority) {
    expect_holders_and_deadlocks(mutex_cases(PTHREAD_PRIO_INHERIT));
}

TEST(so_has_every_type_of_mutex_with_a_priority_ceiling) {
    const sched_param lowest{1};
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest) != 0)
        skip("only a real-time thread can take such a mutex");
    expect_holders_and_deadlocks(mutex_cases(PTHREAD_PRIO_PROTECT));
}

TEST(so_has_an_rwlock_that_prefers_readers) {
    expect_holders_and_deadlocks(rwlock_cases(PTHREAD_RWLOCK_PREFER_READER_NP));
}

TEST(so_has_an_rwlock_that_prefers_writers) {
    expect_holders_and_deadlocks(rwlock_cases(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP));
}

TEST(so_have_c11_mutexes_and_the_other_ways_to_wait_for_a_mutex) {
    const auto make = calling(pthread_mutex_init, nullptr);
    const auto lock = calling(pthread_mutex_lock);
    const auto make_c11 = calling(mtx_init, mtx_timed);
    expect_holders_and_deadlocks(
        {{"clock", make, lock, calling(pthread_mutex_clocklock, CLOCK_MONOTONIC, &far_ahead), true},
         {"c11", make_c11, calling(mtx_lock), calling(mtx_lock)},
         {"c11_timed", make_c11, calling(mtx_lock), calling(mtx_timedlock, &far_ahead), true}});
}

TEST(a_thread_that_a_condition_variable_has_woken_waits_for_the_holder_of_its_mutex) {
    skip_unless_system_calls_show();
    use_fake_clock(sec);
    watch("limit=off");
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    const std::string waiter = block_in("waiter", [] {
        pthread_mutex_lock(&mutex);
        for (;;)
            pthread_cond_wait(&changed, &mutex);
    });
    LATMET_SCOPE("signal");
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&changed);
    ck_assert(
        eventually([] { return __atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) == 2; }));
    wait_until_blocked(waiter);
    tick_until_stuck();
    ASSERT_TEXT(stuck_line_of(waiter)["holder_in"], "signal");
}

// The kernel refuses the wait that would close the cycle, and glibc then sleeps on something else.
TEST(a_cycle_of_mutexes_that_inherit_priority_is_a_deadlock_if_they_are_named) {
    skip_if_instrumented("objects to the cycle");
    use_fake_clock(sec);
    watch("limit=off");
    static pthread_mutex_t mutex;
    making_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT,
                 PTHREAD_PROCESS_PRIVATE)(&mutex);
    block_in("twice", [] {
        pthread_mutex_lock(&mutex);
        LATMET_LOCK("lock", &mutex);
    });
    tick_until_stuck();
    tick_until_stuck();
    line_with({"Deadlock among 1 threads"});
}

TEST(glibcs_other_waits_have_no_holder_and_never_a_wrong_one) {
    use_fake_clock(sec);
    watch("limit=off; burst=100");
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_barrier_t barrier;
    static FILE *const stream = tmpfile();
    pthread_barrier_init(&barrier, nullptr, 2);
    const Work initialise = [] { pthread_once(&once, [] { sleep_for_good(); }); };
    block_in("holder", [=] {
        flockfile(stream);
        initialise();
    });
    const std::string waiters[] = {block_in("once", initialise),
                                   block_in("stream", [] { flockfile(stream); }),
                                   block_in("barrier", [] { pthread_barrier_wait(&barrier); })};
    tick_until_stuck();
    for (const std::string &waiter : waiters)
        ASSERT_LACKS(stuck_line_of(waiter).text, "holder");
    _exit(0); // exit would wait for the stream
}
