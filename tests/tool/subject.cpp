// A real user of the library, for the tool to look at.
//   subject story      prints a recording of two threads under a replaced clock
//   subject load MS    records 200 requests of about that length, and exits
//   subject WORKERS    forks so many; each process records three calls, holds one open, and then
//                      records a 5 ms "beat" again and again until SIGTERM
#include <latmet/latmet.hpp>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <future>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

namespace {

constexpr uint64_t ms = 1000000;

std::atomic<uint64_t> now_ns;

void snapshot_at(uint64_t time_ms) {
    now_ns = time_ms * ms;
    latmet_write(STDOUT_FILENO, LATMET_JSON);
}

void tell_story() {
    latmet_set_clock([](void *) { return now_ns.load(); }, nullptr);
    snapshot_at(0);
    std::promise<void> begun;
    std::promise<void> may_end;
    now_ns = 100 * ms;
    std::thread other([&] {
        LATMET_SCOPE("req");
        begun.set_value();
        may_end.get_future().wait();
    });
    begun.get_future().wait();
    now_ns = 200 * ms;
    {
        LATMET_SCOPE("req");
        now_ns = 300 * ms;
        {
            LATMET_SCOPE("db");
            now_ns = 400 * ms;
            may_end.set_value();
            other.join();
            now_ns = 500 * ms;
        }
        now_ns = 800 * ms;
        {
            LATMET_SCOPE("db");
            snapshot_at(1000);
            snapshot_at(2000);
            now_ns = 2300 * ms;
        }
        now_ns = 2500 * ms;
    }
    snapshot_at(3000);
    snapshot_at(4000);
}

void load(uint64_t usual_ms) {
    const uint64_t percent = 100 + static_cast<uint64_t>(getpid()) % 5;
    for (int i = 0; i < 200; i++)
        LATMET_RECORD("request", usual_ms * ms * percent / 100);
}

void serve(long workers) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, nullptr);
    while (workers-- > 0 && fork() != 0) {
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < 3; i++)
        LATMET_RECORD("request/db_query", 2 * ms);
    const latmet_span waiting = LATMET_BEGIN("waiting");
    static_cast<void>(waiting);
    const timespec pause{0, 10 * ms};
    do
        LATMET_RECORD("beat", 5 * ms);
    while (sigtimedwait(&stop, nullptr, &pause) != SIGTERM);
}

} // namespace

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "story") == 0)
        tell_story();
    else if (argc > 2 && strcmp(argv[1], "load") == 0)
        load(strtoull(argv[2], nullptr, 10));
    else
        serve(argc > 1 ? strtol(argv[1], nullptr, 10) : 0);
}
