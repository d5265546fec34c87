// What it costs to say why: named locks, cause=on, and observing stuck threads.
#include "measure.hpp"

#include <latmet/latmet.hpp>

#include <ctime>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

namespace bench {
namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
std::mutex standard;
std::shared_mutex shared;

// The guards declare a hold, so their bare forms are given one too.
inline void hold_and_release() {
    latmet_hold_begin(&standard);
    latmet_hold_end(&standard);
}

void named_locks() {
    // glibc leaves out the atomic instructions until there is a second thread.
    std::thread(pause).detach();
    const auto report_lock = [](const char *what, const Work &named, const Work &bare) {
        report(what, compare(named, bare, 1));
    };
    report_lock("LATMET_LOCK",
                BENCH_WORK(LATMET_LOCK("lock", &mutex); pthread_mutex_unlock(&mutex)),
                BENCH_WORK(pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex)));
    report_lock("LATMET_RDLOCK",
                BENCH_WORK(LATMET_RDLOCK("lock", &rwlock); pthread_rwlock_unlock(&rwlock)),
                BENCH_WORK(pthread_rwlock_rdlock(&rwlock); pthread_rwlock_unlock(&rwlock)));
    report_lock("LATMET_WRLOCK",
                BENCH_WORK(LATMET_WRLOCK("lock", &rwlock); pthread_rwlock_unlock(&rwlock)),
                BENCH_WORK(pthread_rwlock_wrlock(&rwlock); pthread_rwlock_unlock(&rwlock)));
    report_lock("LATMET_LOCK_GUARD", BENCH_WORK(LATMET_LOCK_GUARD("lock", standard)),
                BENCH_WORK(const std::lock_guard hold(standard); hold_and_release()));
    report_lock("LATMET_SHARED_GUARD", BENCH_WORK(LATMET_SHARED_GUARD("lock", shared)),
                BENCH_WORK(const std::shared_lock hold(shared); hold_and_release()));
}

void declared_hold() {
    report("both ends", compare(BENCH_WORK(hold_and_release()), two_clock_reads, 1));
}

// A thread that has left the CPU must read its time on the run queue again.
void cause_on_a_thread_that_sleeps() {
    const auto calls_then_sleep = [](const char *name) -> Work {
        return [site = latmet_get_site(name)](int times) {
            for (int i = 0; i < times; i++) {
                LATMET_SCOPE_AT(site, 0);
            }
            usleep(1);
        };
    };
    report("scope, with a sleep every 20,000 calls",
           compare(calls_then_sleep("with"), calls_then_sleep("without"), 1, 20000));
}

void observe_stuck_threads(void (*block)()) {
    constexpr unsigned seconds = 4;
    latmet_set_logger([](int, const char *, void *) {}, nullptr);
    for (int i = 0; i < 1000; i++) {
        std::thread([block] {
            LATMET_SCOPE("request");
            block();
        }).detach();
    }
    for (const std::string period : {"1s", "50ms"}) {
        latmet_configure(("monitor=on; period=" + period).c_str());
        usleep(1100000);
        const clock_t before = clock();
        sleep(seconds);
        const double used = static_cast<double>(clock() - before) / CLOCKS_PER_SEC;
        report("period=" + period, 100 * used / seconds, "% of a core");
    }
    if (exported(LATMET_JSON).find("\"syscall\":") == std::string::npos)
        abort();
}

void stuck_on_a_mutex() {
    pthread_mutex_lock(&mutex);
    observe_stuck_threads([] { pthread_mutex_lock(&mutex); });
}

void stuck_on_a_pipe() {
    static int ends[2];
    if (pipe(ends) != 0)
        abort();
    observe_stuck_threads([] {
        char byte = 0;
        _exit(static_cast<int>(read(ends[0], &byte, 1)));
    });
}

} // namespace

void measure_why() {
    play("A free named lock, over the bare lock and unlock", "", named_locks);
    play("A declared hold, over two clock reads", "", declared_hold);
    play("cause=on, over the same without", "with:cause=on", cause_on_a_thread_that_sleeps);
    play_later("Observing 1,000 threads stuck on a mutex", "stuck=100ms", stuck_on_a_mutex);
    play_later("Observing 1,000 threads stuck on a pipe", "stuck=100ms", stuck_on_a_pipe);
}

} // namespace bench
