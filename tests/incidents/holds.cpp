// Holds and waits that the host declares.
#include "incidents/stage.hpp"
#include "latmet/latmet.hpp"

#include <semaphore.h>
#include <shared_mutex>

using namespace test;

namespace {

void watch_holds(const std::string &settings = "") {
    use_fake_clock(sec);
    watch("limit=off; burst=100;" + settings);
}

Work holding(const void *resource) {
    return [=] {
        latmet_hold_begin(resource);
        sleep_for_good();
    };
}

Work waiting_for(const void *resource) {
    return [=] {
        latmet_scope_waits_for(resource);
        sleep_for_good();
    };
}

// The waiter's line at the next tick.
Line next_line_of(const std::string &waiter) {
    tick_until_stuck();
    return stuck_line_of(waiter);
}

// A reader hangs, a writer queues behind it, and another reader behind the writer.
void expect_reader_as_culprit(const Work &read, const Work &write) {
    watch_holds();
    const std::string hung = block_in("hung", read);
    const std::string writer = block_in("writer", write);
    const std::string queued = block_in("queued", read);
    tick_until_stuck();
    tick_until_stuck();
    ASSERT_TEXT(lines_with({"Still running"}).at(0)["thread"], hung);
    ASSERT_TEXT(stuck_line_of(queued)["holder"], writer);
    ASSERT_TEXT(stuck_line_of(writer)["holder_in"], "hung");
    ASSERT_TEXT(culprit_behind(queued)["thread"], hung);
    ck_assert(lines_with({"Deadlock"}).empty());
}

void expect_reader_of_named_lock_as_culprit() {
    static pthread_rwlock_t lock = writers_first;
    expect_reader_as_culprit(
        [] {
            LATMET_RDLOCK("lock", &lock);
            holding (&lock)();
        },
        [] { LATMET_WRLOCK("lock", &lock); });
}

void expect_holder_of_semaphore() {
    watch_holds();
    static sem_t semaphore;
    sem_init(&semaphore, 0, 1);
    const Work take = [] {
        {
            LATMET_SCOPE("take");
            latmet_scope_waits_for(&semaphore);
            sem_wait(&semaphore);
        }
        holding (&semaphore)();
    };
    block_in("export", take);
    const std::string waiter = block_in("query", take);
    ASSERT_CONTAINS(next_line_of(waiter).text, R"(holder_in="export" holder_label="the export")");
    ASSERT_TEXT(culprit_behind(waiter)["label"], "the export");
    ASSERT_CONTAINS(exported(LATMET_JSON), R"("holder_in":"export","holder_label":"the export")");
}

} // namespace

TEST(the_log_leads_through_a_waiting_writer_to_the_reader_that_hangs) {
    expect_reader_of_named_lock_as_culprit();
}

TEST(the_log_leads_to_the_reader_of_an_rwlock_that_has_no_name) {
    skip_unless_system_calls_show();
    static pthread_rwlock_t lock = writers_first;
    expect_reader_as_culprit(
        [] {
            pthread_rwlock_rdlock(&lock);
            holding (&lock)();
        },
        [] { pthread_rwlock_wrlock(&lock); });
}

TEST(the_log_leads_to_the_reader_of_a_guarded_mutex_of_the_hosts_own) {
    // Once a writer has asked for it, nobody gets it.
    static struct {
        std::atomic<bool> is_wanted{false};
        bool try_lock_shared() const { return !is_wanted; }
        static void lock_shared() { sleep_for_good(); }
        static void unlock_shared() {}
        bool try_lock() { return !(is_wanted = true); }
        static void lock() { sleep_for_good(); }
        static void unlock() {}
    } mutex;
    expect_reader_as_culprit(
        [] {
            LATMET_SHARED_GUARD("lock", mutex);
            sleep_for_good();
        },
        [] { LATMET_LOCK_GUARD("lock", mutex); });
}

TEST(the_log_leads_to_the_holder_of_a_semaphore) {
    expect_holder_of_semaphore();
}

TEST(declared_holds_lead_to_the_culprit_after_setuid) {
    for (const Work expect : {expect_holder_of_semaphore, expect_reader_of_named_lock_as_culprit}) {
        const int status = status_of_child([&] {
            become_nobody();
            expect();
        });
        ck_assert_int_eq(status, 0);
    }
}

TEST(the_log_leads_to_the_thread_that_owes_a_condition_variable_its_signal) {
    watch_holds();
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t loaded = PTHREAD_COND_INITIALIZER;
    const std::string loader = block_in("load", holding(&loaded));
    const std::string waiter = block_in("query", [] {
        pthread_mutex_lock(&mutex);
        latmet_scope_waits_for(&loaded);
        for (;;)
            pthread_cond_wait(&loaded, &mutex);
    });
    tick_until_stuck();
    ASSERT_TEXT(culprit_behind(waiter)["thread"], loader);
}

TEST(the_log_leads_to_the_holder_of_a_spin_lock) {
    watch_holds();
    static std::atomic<bool> is_locked{true};
    std::atomic<bool> is_spinning{false};
    const std::string holder = block_in("rebuild", holding(&is_locked));
    const Actor waiter("waiter", [&] {
        LATMET_SCOPE("spin");
        latmet_scope_waits_for(&is_locked);
        for (is_spinning = true; is_locked;)
            sched_yield();
    });
    wait_for(is_spinning);
    tick_until_stuck();
    is_locked = false;
    ASSERT_TEXT(culprit_behind(waiter.id())["thread"], holder);
}

TEST(of_a_pools_holders_the_log_leads_to_the_one_in_the_oldest_call) {
    watch_holds("main_loop:stuck=off");
    static int pool;
    block_in("main_loop", holding(&pool));
    advance(sec);
    const std::string oldest = block_in("export", [] {
        latmet_hold_begin(&pool);
        holding (&pool)();
    });
    advance(sec);
    block_in("report", holding(&pool));
    const std::string waiter = block_in("query", waiting_for(&pool));
    ASSERT_TEXT(next_line_of(waiter)["holders"], "3");
    ASSERT_TEXT(culprit_behind(waiter)["thread"], oldest);
    ASSERT_CONTAINS(exported(LATMET_JSON), "\"holders\":3");
}

TEST(holds_end_in_any_order_and_with_their_thread) {
    watch_holds();
    static char resources[4];
    Actor("leaver", [] { latmet_hold_begin(&resources[3]); }).id();
    const std::string holder = block_in("holder", [] {
        for (const int i : {0, 1, 1, 2})
            latmet_hold_begin(&resources[i]);
        latmet_hold_end(&resources[0]);
        latmet_hold_end(&resources[1]);
        sleep_for_good();
    });
    std::vector<std::string> waiters;
    for (const char &resource : resources)
        waiters.push_back(block_in("query", waiting_for(&resource)));
    tick_until_stuck();
    for (size_t i = 0; i < waiters.size(); i++)
        ASSERT_TEXT(stuck_line_of(waiters[i])["holder"], i == 1 || i == 2 ? holder : "");
    ck_assert_uint_eq(Snapshot().health.misuse, 0);
    latmet_hold_end(&resources[1]);
    ck_assert_uint_eq(Snapshot().health.misuse, 1);
}

TEST(a_declared_wait_ends_with_its_scope) {
    watch_holds();
    static int pool;
    block_in("holder", holding(&pool));
    const std::string waiter = block_in("query", [] {
        for (const bool is_first : {true, false}) {
            LATMET_SCOPE("step");
            if (!is_first)
                sleep_for_good();
            latmet_scope_waits_for(&pool);
        }
    });
    ASSERT_LACKS(next_line_of(waiter).text, "holder");
}

TEST(past_sixteen_holds_no_holder_is_named_and_one_line_says_why) {
    watch_holds();
    static char others[16];
    static int pool;
    for (const char &other : others)
        latmet_hold_begin(&other);
    LATMET_SCOPE("oldest");
    advance(sec);
    const std::string younger = block_in("younger", holding(&pool));
    const std::string waiter = block_in("query", waiting_for(&pool));
    const std::string other = block_in("other", waiting_for(&others[15]));
    ASSERT_TEXT(next_line_of(waiter)["holder"], younger);
    ASSERT_TEXT(stuck_line_of(other)["holder_in"], "oldest");

    latmet_hold_begin(&pool);
    ASSERT_LACKS(next_line_of(waiter).text, "holder");
    ASSERT_LACKS(next_line_of(waiter).text, "holder");
    ck_assert_uint_eq(lines_with({"latmet: ", "more than 16 holds"}).size(), 1);

    latmet_hold_end(&pool);
    ASSERT_TEXT(next_line_of(waiter)["holder"], younger);
    ck_assert_uint_eq(Snapshot().health.misuse, 0);
}

TEST(in_a_fork_child_only_the_thread_that_forked_keeps_its_holds) {
    skip_unless_child_can_start_threads();
    watch_holds();
    static char resources[2];
    block_in("holder", holding(&resources[0]));
    latmet_hold_begin(&resources[1]);
    const int status = status_of_child([] {
        const std::string first = block_in("query", waiting_for(&resources[0]));
        const std::string second = block_in("query", waiting_for(&resources[1]));
        ASSERT_LACKS(next_line_of(first).text, "holder");
        ASSERT_TEXT(stuck_line_of(second)["holder"], std::to_string(getpid()));
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_holders_label_obeys_the_labels_of_its_row) {
    watch_holds("query:limit=1s");
    static int pool;
    block_in("export", [] {
        LATMET_SCOPE("write");
        holding (&pool)();
    });
    const std::string waiter = block_in("stuck", waiting_for(&pool));
    {
        LATMET_SCOPE("query");
        latmet_scope_waits_for(&pool);
        ASSERT_TEXT(next_line_of(waiter)["holder_label"], "the export");
    }
    ASSERT_TEXT(line_with({"from query:"})["holder_label"], "the export");
    configure("export:labels=off");
    ASSERT_LACKS(exported(LATMET_JSON), "the export");
    ASSERT_TEXT(next_line_of(waiter)["holder_in"], "export/write");
    ASSERT_LACKS(stuck_line_of(waiter).text, "the export");
}

TEST(a_json_line_has_the_holders_label_and_their_number) {
    watch_holds("lines=json");
    static int pool;
    block_in("export", holding(&pool));
    advance(sec);
    block_in("report", holding(&pool));
    block_in("query", waiting_for(&pool));
    tick_until_stuck();
    line_with({R"("holder_in":"export","holder_label":"the export","holders":2)"});
}

TEST(a_cycle_of_declared_waits_has_holders_and_is_no_deadlock) {
    watch_holds();
    static char pools[2];
    std::string ids[2];
    for (const int i : {0, 1}) {
        ids[i] = block_in("query", [i] {
            latmet_hold_begin(&pools[i]);
            waiting_for (&pools[1 - i])();
        });
    }
    for (int i = 0; i < 3; i++)
        ASSERT_TEXT(next_line_of(ids[0])["holder"], ids[1]);
    ASSERT_TEXT(stuck_line_of(ids[1])["holder"], ids[0]);
    ck_assert(lines_with({"Deadlock"}).empty());
}

TEST(a_reader_that_reads_again_behind_a_waiting_writer_is_a_deadlock) {
    watch_holds();
    static pthread_rwlock_t lock = writers_first;
    Gate gate;
    Actor reader("reader", [&] {
        LATMET_RDLOCK("lock", &lock);
        latmet_hold_begin(&lock);
        gate.pass();
        LATMET_RDLOCK("again", &lock);
    });
    gate.wait_until_reached();
    const std::string writer = block_in("writer", [] { LATMET_WRLOCK("lock", &lock); });
    gate.open();
    ck_assert(eventually([] { return Snapshot().find("again") != nullptr; }));
    reader.wait_until_blocked();
    reader.abandon();
    tick_until_stuck();
    tick_until_stuck();
    line_with({"Deadlock among 2 threads", "waits for " + writer, "waits for " + reader.id()});
}

TEST(a_guard_that_wants_to_write_what_it_reads_is_a_deadlock) {
    if (under_tsan)
        skip("ThreadSanitizer reports the second lock");
    watch_holds();
    static std::shared_mutex mutex;
    block_in("upgrade", [] {
        LATMET_SHARED_GUARD("read", mutex);
        LATMET_LOCK_GUARD("write", mutex);
    });
    tick_until_stuck();
    tick_until_stuck();
    line_with({"Deadlock among 1 threads", "upgrade/write"});
}
