// `soak SECONDS`: short-lived threads record while others fork, reload the settings and take
// snapshots, and the sink stalls. It keeps its own count of everything, and reports in TAP.
#include "latmet/latmet.h"
#include "latmet/timers.h"
#include "soak/checks.hpp"

#include <atomic>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace {

using soak::Clock;
using Count = std::atomic<uint64_t>;

constexpr int worker_loops = 4;
constexpr uint64_t rounds_per_thread = 2000;
constexpr const char *rows[] = {"request", "request/db", "span", "classic", "with_latency_timer"};

std::atomic<bool> running{true};
Count rounds, recorded_ns, threads, forks, bad_children, reloads, refusals, snapshots, bad_reads;
Count lines, stalls;
char directory[] = "/tmp/latmet-soak-XXXXXX";
pid_t parent;

void logger(int /*priority*/, const char * /*line*/, void * /*arg*/) {
    LATMET_SCOPE("logger");
    // The sink stalls on every 50th line, and sometimes for longer than latmet waits for it.
    if (++lines % 50 == 0 && getpid() == parent)
        usleep(++stalls % 8 == 0 ? 1200000 : 50000);
}

void with_latency_timer() {
    DECL_LATENCY_TIMER;
    START_LATENCY_TIMER();
    END_LATENCY_TIMER(timespec_t{0, 5000000});
}

// One call in each of `rows`, and one of `ns` in "recorded".
void one_round(uint64_t ns) {
    latmet_span span = LATMET_BEGIN("span");
    {
        LATMET_SCOPE("request");
        latmet_scope_label("item");
        LATMET_SCOPE("db");
    }
    DEF_TIMERS;
    START_TIMER;
    with_latency_timer();
    END_TIMER2("classic");
    LATMET_RECORD("recorded", ns);
    LATMET_COUNT("rounds", 1);
    latmet_end(&span);
}

void work(latmet_span *handed_over) {
    uint64_t total_ns = 0;
    for (uint64_t round = 0; round < rounds_per_thread; round++) {
        const uint64_t ns = uint64_t{3} << round % 31;
        one_round(ns);
        total_ns += ns;
    }
    latmet_end(handed_over);
    rounds += rounds_per_thread;
    recorded_ns += total_ns;
}

void run_a_thread() {
    latmet_span span = LATMET_BEGIN("handed_over");
    std::thread(work, &span).join();
    threads++;
}

latmet_stats stats_of(const char *path) {
    latmet_stats stats{};
    stats.size = sizeof stats;
    latmet_get_stats(path, &stats);
    return stats;
}

int discard(const char * /*data*/, size_t /*size*/, void * /*arg*/) {
    return 0;
}

void be_the_child() {
    alarm(60);
    const bool plain = test::child_of_threads_can_start_threads();
    bool right = latmet_configure(plain ? "publish=off" : "publish=off; monitor=off") == 0;
    for (int round = 0; round < 10; round++)
        one_round(2000000000);
    for (const char *row : rows)
        right = right && stats_of(row).count == 10;
    right = right && latmet_write_callback(discard, nullptr, LATMET_JSON) == 0;
    latmet_configure("log=none");
    // A leak checker would report the memory of the threads that the child does not have.
    (test::is_instrumented() ? _exit : exit)(right ? EXIT_SUCCESS : EXIT_FAILURE);
}

void fork_a_child() {
    const pid_t child = fork();
    if (child == 0)
        be_the_child();
    int status = -1;
    bad_children += child < 0 || waitpid(child, &status, 0) < 0 || status != 0;
    forks++;
}

void reload() {
    const std::string choices[] = {"limit=2us; interval=100ms; burst=50; stuck=1ms",
                                   "monitor=on; period=100ms",
                                   std::string("publish=") + directory,
                                   "cause=on; slowest=100",
                                   "limit=default; stuck=default; request*:interval=off",
                                   "publish=off",
                                   "monitor=off",
                                   "cause=default; slowest=2; request*:interval=default"};
    refusals += latmet_configure(choices[reloads++ % std::size(choices)].c_str()) != 0;
    const int result = latmet_set_logger(logger, nullptr);
    refusals += result != 0 && result != -EBUSY;
}

void take_a_snapshot() {
    static uint64_t count_before;
    const auto format = static_cast<latmet_format>(snapshots++ % 3);
    const uint64_t at_least = rounds;
    const uint64_t count = stats_of("request/db").count;
    bad_reads += count < count_before || count < at_least;
    bad_reads += latmet_write_callback(discard, nullptr, format) != 0;
    count_before = count;
    latmet_tick();
}

std::thread repeat(void (*step)(), useconds_t pause) {
    return std::thread([=] {
        for (; running; usleep(pause))
            step();
    });
}

// The number after `key` in a snapshot.
uint64_t figure(const std::string &key) {
    std::string text;
    const auto append = [](const char *data, size_t size, void *to) {
        static_cast<std::string *>(to)->append(data, size);
        return 0;
    };
    latmet_write_callback(append, &text, LATMET_PROMETHEUS);
    const size_t place = text.find("\n" + key + " ");
    return place != std::string::npos ? std::stoull(text.substr(place + key.size() + 2, 24))
                                      : UINT64_MAX;
}

void check_totals(soak::Checks &checks) {
    for (const char *row : rows)
        checks.expect(std::string("calls of ") + row, stats_of(row).count, rounds);
    checks.expect("spans that ended on another thread", stats_of("handed_over").count, threads);
    checks.expect("recorded time", stats_of("recorded").total_ns, recorded_ns);
    checks.expect("counter", figure("latmet_events_total{counter=\"rounds\"}"), rounds);
    checks.expect("open calls", stats_of("request").open_count + stats_of("span").open_count, 0);
    for (const char *key : {"misuse", "overflow", "failures"})
        checks.expect(key, figure(std::string("latmet_") + key + "_total"), 0);
    checks.expect("children that failed", bad_children, 0);
    checks.expect("refused reloads", refusals, 0);
    checks.expect("snapshots that failed or lost calls", bad_reads, 0);
    checks.report(std::ranges::none_of(std::filesystem::directory_iterator(directory),
                                       [](const auto &entry) { return entry.is_regular_file(); }),
                  "no file of the run is left");
    std::filesystem::remove_all(directory);
}

} // namespace

int main(int argc, char **argv) {
    const long seconds = soak::seconds_asked(argc, argv);
    if (mkdtemp(directory) == nullptr) {
        perror(directory);
        return 2;
    }
    unsetenv("LATMET");
    parent = getpid();
    // Nothing may reach the machine's log, even once the logger has been retired at exit.
    latmet_configure("log=stderr");
    latmet_set_logger(logger, nullptr);

    std::vector<std::thread> loops;
    loops.reserve(worker_loops + 3);
    for (int loop = 0; loop < worker_loops; loop++)
        loops.push_back(repeat(run_a_thread, 10000));
    loops.push_back(repeat(fork_a_child, 30000));
    loops.push_back(repeat(reload, 130000));
    loops.push_back(repeat(take_a_snapshot, 20000));

    const Clock::duration tenth = std::chrono::milliseconds(100 * seconds);
    std::this_thread::sleep_for(tenth);
    const long early_kib = soak::least_resident_kib_for(parent, tenth);
    std::this_thread::sleep_for(7 * tenth);
    const long late_kib = soak::least_resident_kib_for(parent, tenth);
    running = false;
    for (std::thread &loop : loops)
        loop.join();
    latmet_configure("monitor=off; publish=off; log=none");

    printf("# %ld s: %" PRIu64 " threads, %" PRIu64 " forks, %" PRIu64 " reloads, %" PRIu64
           " snapshots, %" PRIu64 " lines, %" PRIu64 " stalls\n",
           seconds, threads.load(), forks.load(), reloads.load(), snapshots.load(), lines.load(),
           stalls.load());
    soak::Checks checks;
    check_totals(checks);
    checks.expect_flat_memory(early_kib, late_kib, seconds);
    return checks.finish();
}
