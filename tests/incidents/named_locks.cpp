// LATMET_LOCK and its relatives.
#include "incidents/stage.hpp"
#include "latmet/latmet.hpp"

#include <csetjmp>
#include <csignal>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <sys/mman.h>
#include <sys/mount.h>

using namespace test;

namespace {

using Round = std::function<void(const Work &inside)>;

// With no tick: `wait` blocks in "lock" while `hold` has it. Gives the wait's slow line.
Line wait_behind(const Round &hold, const Round &wait) {
    static int scene;
    const std::string name = "request" + std::to_string(scene++);
    Gate gate;
    const Actor holder("holder", [&] {
        LATMET_SCOPE("compact");
        hold([&] {
            LATMET_SCOPE("write");
            gate.pass();
        });
    });
    gate.wait_until_reached();
    const Actor waiter("waiter", [&] {
        LATMET_SCOPE(name);
        latmet_scope_label("GET /cart");
        wait([] {});
    });
    ck_assert(eventually([&] { return Snapshot().find(name + "/lock") != nullptr; }));
    if (access("/proc/self", F_OK) == 0)
        waiter.wait_until_blocked();
    else
        usleep(100000);
    advance(10 * ms);
    gate.open();
    Line line = line_with({"from " + name + "/lock:"});
    ASSERT_TEXT(line["in"], "GET /cart");
    ASSERT_TEXT(line["holder"], line["holder_in"].empty() ? "" : holder.id());
    return line;
}

void expect_holder(const Round &hold, const Round &wait) {
    ASSERT_TEXT(wait_behind(hold, wait)["holder_in"], "compact/write");
}

Round with_mutex(pthread_mutex_t &mutex) {
    return [&](const Work &inside) {
        ck_assert_int_eq(LATMET_LOCK("lock", &mutex), 0);
        inside();
        pthread_mutex_unlock(&mutex);
    };
}

Round with_rwlock(pthread_rwlock_t &rwlock, bool writing) {
    return [&rwlock, writing](const Work &inside) {
        const int result =
            writing ? LATMET_WRLOCK("lock", &rwlock) : LATMET_RDLOCK("lock", &rwlock);
        ck_assert_int_eq(result, 0);
        inside();
        pthread_rwlock_unlock(&rwlock);
    };
}

template <class Mutex>
Round with_guard(Mutex &mutex) {
    return [&](const Work &inside) {
        LATMET_LOCK_GUARD("lock", mutex);
        inside();
    };
}

template <class Mutex>
Round with_shared_guard(Mutex &mutex) {
    return [&](const Work &inside) {
        LATMET_SHARED_GUARD("lock", mutex);
        inside();
    };
}

void expect_holders_of_pthread_locks() {
    use_fake_clock(sec);
    watch("limit=off; lock:limit=1ms");
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    expect_holder(with_mutex(mutex), with_mutex(mutex));
    expect_holder(with_rwlock(rwlock, true), with_rwlock(rwlock, false));
    expect_holder(with_rwlock(rwlock, true), with_rwlock(rwlock, true));
    ASSERT_LACKS(wait_behind(with_rwlock(rwlock, false), with_rwlock(rwlock, true)).text, "holder");
}

} // namespace

TEST(a_named_lock_names_its_holder_with_no_tick) {
    expect_holders_of_pthread_locks();
}

TEST(a_named_lock_names_its_holder_after_setuid) {
    const int status = status_of_child([] {
        become_nobody();
        expect_holders_of_pthread_locks();
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_named_lock_names_its_holder_with_no_proc) {
    skip_if_instrumented("needs /proc");
    use_private_dev();
    ck_assert_int_eq(mount("none", "/proc", "tmpfs", 0, nullptr), 0);
    expect_holders_of_pthread_locks();
}

TEST(the_guards_hold_the_standard_mutexes_and_name_their_holders) {
    use_fake_clock(sec);
    watch("limit=off; lock:limit=1ms");
    std::mutex plain;
    std::recursive_mutex recursive;
    std::shared_mutex shared;
    std::shared_timed_mutex with_no_handle;
    expect_holder(with_guard(plain), with_guard(plain));
    expect_holder(with_guard(recursive), with_guard(recursive));
    expect_holder(with_guard(shared), with_guard(shared));
    expect_holder(with_guard(shared), with_shared_guard(shared));
    expect_holder(with_shared_guard(shared), with_guard(shared));
    expect_holder(with_guard(with_no_handle), with_shared_guard(with_no_handle));
    expect_holder(with_shared_guard(with_no_handle), with_guard(with_no_handle));
    with_shared_guard(shared)(
        [&] { const Actor reader("reader", [&] { with_shared_guard(shared)([] {}); }); });
}

TEST(a_guard_unlocks_only_what_it_got) {
    struct Refusing {
        int unlocks = 0;
        static bool try_lock() { return false; }
        static void lock() { throw std::runtime_error("refused"); }
        void unlock() { unlocks++; }
    } mutex;
    try {
        LATMET_LOCK_GUARD("lock", mutex);
        ck_abort_msg("it did not throw");
    } catch (const std::runtime_error &) {
        ck_assert_int_eq(mutex.unlocks, 0);
    }
    ck_assert_uint_eq(Snapshot().totals("lock").count, 1);
}

TEST(a_free_lock_reads_no_clock_and_makes_no_row) {
    static int reads;
    latmet_set_clock([](void *) { return static_cast<uint64_t>(++reads); }, nullptr);
    reads = 0;
    pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_t *next = mutexes;
    ck_assert_int_eq(LATMET_LOCK("lock", next++), 0);
    ck_assert(next == mutexes + 1 && pthread_mutex_unlock(mutexes) == 0);
    std::mutex plain;
    with_guard(plain)([] {});
    ck_assert_int_eq(reads, 0);
    ASSERT_TEXT(Snapshot().paths(), "");
}

TEST(a_named_lock_gives_the_errors_of_the_pthread_function) {
    skip_if_instrumented("objects to them, or lacks robust mutexes");
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    ck_assert_int_eq(LATMET_LOCK("lock", &checked), 0);
    ck_assert_int_eq(LATMET_LOCK("lock", &checked), EDEADLK);
    ck_assert_int_eq(LATMET_WRLOCK("lock", &rwlock), 0);
    ck_assert_int_eq(LATMET_RDLOCK("lock", &rwlock), EDEADLK);

    pthread_mutexattr_t attributes;
    pthread_mutex_t robust;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    std::thread([&] { pthread_mutex_lock(&robust); }).join();
    ck_assert_int_eq(LATMET_LOCK("lock", &robust), EOWNERDEAD);
    pthread_mutex_unlock(&robust);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(LATMET_LOCK("lock", &robust), ENOTRECOVERABLE);
}

TEST(a_slow_request_names_the_holder_only_of_a_wait_that_was_much_of_it) {
    use_fake_clock(sec);
    watch("limit=off; request:limit=1ms");
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const auto wait = [&](uint64_t ns) {
        std::atomic<bool> held{false};
        const Actor holder("holder", [&] {
            LATMET_SCOPE("hold" + std::to_string(ns / ms));
            pthread_mutex_lock(&mutex);
            held = true;
            eventually(
                [&] { return __atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) == 2; });
            advance(ns);
            pthread_mutex_unlock(&mutex);
        });
        wait_for(held);
        with_mutex(mutex)([] {});
    };
    {
        LATMET_SCOPE("request");
        wait(300 * ms);
        for (int i = 0; i < 6; i++)
            wait(ms);
    }
    {
        LATMET_SCOPE("request");
        wait(2 * ms);
        advance(100 * ms);
    }
    ASSERT_TEXT(lines_with({}).at(0)["holder_in"], "hold300");
    ASSERT_LACKS(lines_with({}).at(1).text, "holder");
}

TEST(a_named_lock_may_be_freed_as_soon_as_it_has_been_had) {
    configure("log=none; monitor=on; period=1ms; limit=0s");
    for (int i = 0; i < rounds(400); i++) {
        auto mutex = std::make_unique<std::mutex>();
        mutex->lock();
        std::mutex *held = mutex.get();
        const Actor waiter("waiter", [&] {
            with_guard (*mutex)([] {});
            mutex.reset();
        });
        usleep(500);
        held->unlock();
    }
    ck_assert_uint_gt(Snapshot().totals("lock").count, 0);
}

TEST(a_named_lock_whose_wait_was_left_by_a_jump_may_be_unmapped) {
    skip_if_instrumented("cannot follow a jump out of a lock");
    static sigjmp_buf timed_out;
    use_fake_clock(sec);
    watch("limit=off; stuck=1s");
    void *page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    auto *mutex = static_cast<pthread_mutex_t *>(page);
    pthread_mutex_lock(mutex);
    signal(SIGUSR1, [](int) { siglongjmp(timed_out, 1); }); // NOLINT(bugprone-signal-handler)
    Gate gate;
    pthread_t handle{};
    const Actor waiter("waiter", [&] {
        handle = pthread_self();
        if (sigsetjmp(timed_out, 1) == 0)
            LATMET_LOCK("lock", mutex);
        LATMET_SCOPE("later");
        gate.pass();
    });
    ck_assert(eventually([] { return Snapshot().find("lock") != nullptr; }));
    waiter.wait_until_blocked();
    pthread_kill(handle, SIGUSR1);
    gate.wait_until_reached();
    munmap(page, 1);
    advance(2 * sec);
    latmet_tick();
    gate.open();
    ASSERT_LACKS(line_with({"Still running in later"}).text, "holder");
}
