// What a stuck or slow call waits for, with no change to the host's locks.
#include "incidents/stage.hpp"

#include <fcntl.h>
#include <mutex>
#include <sched.h>
#include <semaphore.h>
#include <set>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

using namespace test;

namespace {

// "waiter" does `wait` while "holder", in the scope `rebuild`, is between `take` and `give`. Gives
// the waiter's first line with `part`.
Line stuck_behind(const Work &take, const Work &give, const Work &wait, const std::string &part) {
    static int scene;
    const std::string name = "query" + std::to_string(scene++);
    Gate gate;
    const Actor holder("holder", [&] {
        LATMET_SCOPE("rebuild");
        take();
        gate.pass();
        give();
    });
    gate.wait_until_reached();
    const Actor waiter("waiter", [&] {
        LATMET_SCOPE(name);
        wait();
    });
    Line line = line_with({"Still running in " + name + ":", part});
    gate.open();
    if (!line["holder"].empty())
        ASSERT_TEXT(line["holder"], holder.id());
    return line;
}

Line stuck_behind_mutex(pthread_mutex_t &mutex, const std::string &part) {
    const Work lock = [&] { pthread_mutex_lock(&mutex); };
    const Work unlock = [&] { pthread_mutex_unlock(&mutex); };
    return stuck_behind(
        lock, unlock,
        [&] {
            lock();
            unlock();
        },
        part);
}

void pass_in_latency_timer(Gate &gate) {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    gate.pass();
    END_LATENCY_TIMER({9, 0});
}

void pass_in_classic_timer(Gate &gate) {
    LATMET_SCOPE("outer");
    DEF_TIMERS;
    START_TIMER;
    gate.pass();
    END_TIMER2("classic");
}

void expect_only_the_released_pairs() {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const Line line = stuck_behind_mutex(mutex, "thread=");
    ck_assert_msg(line.text.ends_with(" thread=" + line["thread"]), "%s", line.text.c_str());
}

} // namespace

TEST(a_mutex_a_fifo_and_a_peer_are_three_different_waits) {
    skip_unless_system_calls_show();
    watch(watchful);
    std::mutex mutex;
    int peer[2];
    ck_assert_int_eq(mkfifo("fifo", 0600) | socketpair(AF_UNIX, SOCK_STREAM, 0, peer), 0);
    mutex.lock();
    const Actor locker("locker", [&] {
        LATMET_SCOPE("lock");
        const std::lock_guard hold(mutex);
    });
    const Actor opener("opener", [] {
        LATMET_SCOPE("open");
        close(open("fifo", O_WRONLY));
    });
    const Actor asker("the (asker)", [&] {
        LATMET_SCOPE("ask");
        char byte = 0;
        ck_assert_int_eq(read(peer[0], &byte, 1), 0);
    });
    const Line lock = line_with({"Still running in lock", "syscall=futex", "holder="});
    const Line fifo = line_with({"Still running in open", "syscall=openat"});
    const Line socket = line_with({"Still running in ask", "syscall=read", "socket:["});
    mutex.unlock();
    close(open("fifo", O_RDONLY));
    close(peer[1]);

    ck_assert_uint_eq(lock.number("holder"), static_cast<uint64_t>(gettid()));
    ASSERT_LACKS(lock.text, "holder_in");
    ASSERT_TEXT(fifo["file"], "fifo");
    ASSERT_TEXT(socket["thread_name"], "the (asker)");
    ASSERT_TEXT(socket["thread"], asker.id());
    ASSERT_TEXT(socket["state"], "sleeping");
    ck_assert_uint_eq(std::set({lock["wait"], fifo["wait"], socket["wait"]}).size(), 3);
}

TEST(a_slow_line_and_the_snapshot_name_the_file_that_a_call_was_blocked_on) {
    skip_unless_system_calls_show();
    watch("limit=off; request:limit=1ms");
    ck_assert_int_eq(mkfifo("slow \"disk\"\n", 0600), 0);
    const int disk = open("slow \"disk\"\n", O_RDWR);
    const std::string file = scratch_directory() + "/slow \"disk\"\n";
    std::string block(size_t{1} << 20, 'x');
    {
        const Actor writer("writer", [&] {
            LATMET_SCOPE("request");
            LATMET_SCOPE("save");
            ck_assert_int_gt(write(disk, block.data(), block.size()), 0);
        });
        writer.wait_until_blocked();
        tick(2);
        const Snapshot snapshot;
        ASSERT_TEXT(str(snapshot.open[1].path), "request/save");
        ASSERT_TEXT(str(snapshot.open[1].file), file);
        ASSERT_TEXT(str(snapshot.open[1].thread_name), "writer");
        for (ssize_t rest = 1 << 20; rest > 0;) {
            char piece[4096];
            rest -= read(disk, piece, sizeof piece);
        }
    }
    const Line line = line_with({"processing time from request:"});
    ASSERT_TEXT(line["syscall"], "write");
    ASSERT_CONTAINS(line.text, R"(/slow \"disk\"\n")");
    ASSERT_CONTAINS(line.text, " steps=\"save=");
    ASSERT_TEXT(str(Snapshot().slow_calls[0].file), file);
}

TEST(a_slow_line_has_the_wait_that_lasted_longest_and_none_from_an_earlier_call) {
    skip_unless_system_calls_show();
    watch("limit=1ms");
    Gate first;
    std::mutex second;
    second.lock();
    {
        const Actor actor("actor", [&] {
            {
                LATMET_SCOPE("two waits");
                first.pass();
                const std::lock_guard hold(second);
            }
            LATMET_SCOPE("unseen");
            usleep(2000);
        });
        actor.wait_until_blocked();
        tick(3);
        first.open();
        actor.wait_until_blocked();
        tick(1);
        second.unlock();
    }
    ASSERT_TEXT(line_with({"from two waits"})["syscall"], "read");
    ASSERT_LACKS(line_with({"from unseen"}).text, "state=");
}

TEST(a_latency_timer_and_a_classic_timer_in_a_scope_get_the_wait_too) {
    watch("limit=1ms; interval=off");
    Gate gates[2];
    {
        const Actor latency("latency", [&] { pass_in_latency_timer(gates[0]); });
        const Actor classic("classic", [&] { pass_in_classic_timer(gates[1]); });
        latency.wait_until_blocked();
        classic.wait_until_blocked();
        tick(1);
        gates[0].open();
        gates[1].open();
    }
    line_with({"from pass_in_latency_timer:", " thread_name=\"latency\" state=sleeping"});
    line_with({"from classic:", " thread_name=\"classic\" state=sleeping"});
}

TEST(a_call_that_spins_is_running_and_a_span_has_no_wait) {
    if (under_valgrind())
        skip("Valgrind runs one thread at a time");
    watch(watchful);
    std::atomic<bool> stop{false};
    const Actor spinner("spinner", [&] {
        LATMET_SCOPE("spin");
        latmet_span span = LATMET_BEGIN("span");
        while (!stop) {
        }
        latmet_end(&span);
    });
    const Line line = line_with({"Still running in spin", "state=running"});
    ck_assert(line_with({"Still running in span"}).text.ends_with(" thread=" + spinner.id()));
    stop = true;
    ck_assert(line.text.ends_with(" thread_name=\"spinner\" state=running"));
}

TEST(the_holder_of_every_kind_of_mutex_is_named_with_its_open_call) {
    skip_unless_system_calls_show();
    watch(watchful + "rebuild:stuck=off");
    using Change = std::pair<int (*)(pthread_mutexattr_t *, int), int>;
    for (const auto &[set, value] : {Change{pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL},
                                     {pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE},
                                     {pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK},
                                     {pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP},
                                     {pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED},
                                     {pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST},
                                     {pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT}}) {
        pthread_mutexattr_t attributes;
        pthread_mutex_t mutex;
        pthread_mutexattr_init(&attributes);
        ck_assert_int_eq(set(&attributes, value), 0);
        ck_assert_int_eq(pthread_mutex_init(&mutex, &attributes), 0);
        ASSERT_TEXT(stuck_behind_mutex(mutex, "holder=")["holder_in"], "rebuild");
        pthread_mutex_destroy(&mutex);
    }
}

TEST(with_no_declared_hold_an_rwlock_has_a_holder_only_while_a_writer_has_it) {
    skip_unless_system_calls_show();
    watch(watchful + "rebuild:stuck=off");
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    const Work unlock = [&] { pthread_rwlock_unlock(&rwlock); };
    const auto behind = [&](auto take, auto wait, const char *part) {
        return stuck_behind([&] { take(&rwlock); }, unlock,
                            [&] {
                                wait(&rwlock);
                                unlock();
                            },
                            part);
    };
    behind(pthread_rwlock_wrlock, pthread_rwlock_rdlock, "holder_in=\"rebuild\"");
    behind(pthread_rwlock_wrlock, pthread_rwlock_wrlock, "holder_in=\"rebuild\"");
    ASSERT_LACKS(behind(pthread_rwlock_rdlock, pthread_rwlock_wrlock, "futex").text, "holder=");
}

TEST(with_no_declared_hold_a_condition_variable_and_a_semaphore_have_no_holder) {
    skip_unless_system_calls_show();
    watch(watchful + "rebuild:stuck=off");
    sem_t semaphore;
    sem_init(&semaphore, 0, 1);
    const Work take = [&] { sem_wait(&semaphore); };
    const Work give = [&] { sem_post(&semaphore); };
    ASSERT_LACKS(stuck_behind(take, give, take, "syscall=futex").text, "holder=");

    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    const Work signal = [&] {
        pthread_mutex_lock(&mutex);
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
    };
    const Work wait = [&] {
        pthread_mutex_lock(&mutex);
        pthread_cond_wait(&changed, &mutex);
        pthread_mutex_unlock(&mutex);
    };
    ASSERT_LACKS(stuck_behind([] {}, signal, wait, "syscall=futex").text, "holder=");
}

TEST(a_lock_whose_memory_is_gone_has_no_holder_and_harms_no_one) {
    skip_if_instrumented("objects to it");
    watch("stuck=1ms");
    auto *mutex = static_cast<pthread_mutex_t *>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pthread_mutex_lock(mutex);
    Actor waiter("waiter", [&] {
        LATMET_SCOPE("wait");
        pthread_mutex_lock(mutex);
    });
    waiter.wait_until_blocked();
    waiter.abandon();
    munmap(mutex, 4096);
    tick(1);
    ck_assert(line_with({"Still running"}).text.ends_with(" syscall=futex"));
}

TEST(after_setuid_one_line_says_what_is_lost_and_the_remedy_works) {
    const int status = status_of_child([] {
        become_nobody();
        watch(watchful);
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        const Line line = stuck_behind_mutex(mutex, "futex");
        ASSERT_TEXT(line["thread_name"], "waiter");
        ASSERT_TEXT(line["syscall"] + line["holder"], "");
        ck_assert_uint_eq(Snapshot().health.failures, 0);
        stuck_behind_mutex(mutex, "futex");
        ASSERT_CONTAINS(line_with({"latmet: "}).text, "prctl(PR_SET_DUMPABLE, 1)");
        ck_assert_uint_eq(lines_with({"latmet: "}).size(), 1);

        ck_assert_int_eq(prctl(PR_SET_DUMPABLE, 1L, 0L, 0L, 0L), 0);
        ASSERT_TEXT(stuck_behind_mutex(mutex, "holder=")["holder_in"], "rebuild");
    });
    ck_assert_int_eq(status, 0);
}

TEST(with_no_proc_it_says_nothing_of_the_thread) {
    skip_if_instrumented("needs /proc");
    use_private_dev();
    ck_assert_int_eq(mount("none", "/proc", "tmpfs", 0, nullptr), 0);
    watch(watchful);
    expect_only_the_released_pairs();
    ck_assert_uint_eq(Snapshot().health.failures, 0);
}

TEST(with_the_proc_of_another_pid_namespace_it_says_nothing_of_the_thread) {
    skip_if_instrumented("needs its own /proc");
    use_private_dev();
    const auto in_new_namespace = [](const Work &work) {
        ck_assert_int_eq(unshare(CLONE_NEWPID), 0);
        ck_assert_int_eq(status_of_child(work), 0);
    };
    // Each thread's ID is then its neighbour's in /proc.
    const int status = status_of_child([&] {
        in_new_namespace([&] {
            if (mount("none", "/proc", "proc", 0, nullptr) != 0)
                skip("cannot mount a /proc");
            in_new_namespace([] {
                watch(watchful);
                expect_only_the_released_pairs();
            });
        });
    });
    ck_assert_int_eq(status, 0);
}

TEST(a_slow_classic_timer_that_is_not_watched_gets_one_line_on_why_it_has_no_stack) {
    use_fake_clock();
    watch("stack=on; monitor=off");
    for (const uint64_t ns : {1 * ms, 20 * ms, 20 * ms}) {
        DEF_TIMERS;
        START_TIMER;
        advance(ns);
        END_TIMER3("save", 10000);
        ck_assert_uint_eq(lines_with({"stack of save", "-DLATMET_WATCH_TIMERS"}).size(), ns > ms);
    }
}
