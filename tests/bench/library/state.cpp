// Memory, snapshots, the monitor, new threads and new names.
#include "measure.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace bench {
namespace {

constexpr double kib = 1024;

size_t health(const std::string &key) {
    const std::string text = exported(LATMET_JSON);
    return std::stoul(text.substr(text.rfind('"' + key + "\":") + key.size() + 3));
}

size_t memory_bytes() {
    return health("memory_bytes");
}

// Every bucket from 1 µs to 1 ms.
void fill_rows(int rows) {
    for (int row = 0; row < rows; row++) {
        latmet_site *site = latmet_get_site(("row " + std::to_string(row)).c_str());
        for (uint64_t ns = 1000; ns <= 1000000; ns += ns / 128)
            latmet_record(site, ns);
    }
}

// The threads overlap, so that each has cells of its own.
void fill_on_threads(int rows, int threads) {
    std::latch all_filled(threads);
    std::vector<std::jthread> team;
    team.reserve(static_cast<size_t>(threads));
    for (int i = 0; i < threads; i++) {
        team.emplace_back([&] {
            fill_rows(rows);
            all_filled.arrive_and_wait();
        });
    }
}

void memory() {
    LATMET_RECORD("first", 1);
    const auto growth_kib = [](const std::function<void()> &step, int count) {
        const size_t before = memory_bytes();
        step();
        return static_cast<double>(memory_bytes() - before) / count / kib;
    };
    const double row_and_cell = growth_kib([] { fill_rows(200); }, 200);
    const double thread = growth_kib([] { std::jthread([] { LATMET_SCOPE(nullptr); }); }, 1);
    const double cell = growth_kib([] { fill_on_threads(200, 1); }, 200);
    report("a thread's state for a row of 1 us to 1 ms", cell, "KiB");
    report("a row", row_and_cell - cell, "KiB");
    report("a thread", thread, "KiB");
    fill_on_threads(200, 15);
    report("200 such rows on 16 threads", static_cast<double>(memory_bytes()) / kib / kib, "MiB");
    fill_on_threads(200, 63);
    report("on 64 threads", static_cast<double>(memory_bytes()) / kib / kib, "MiB");
    report("calls that had to share, at the default cap", static_cast<double>(health("overflow")));
}

void write_json(int times) {
    for (int i = 0; i < times; i++)
        latmet_write_callback([](const char *, size_t, void *) { return 0; }, nullptr, LATMET_JSON);
}

Ratio snapshot_over_memcpy() {
    const std::vector<char> from(memory_bytes(), 1);
    std::vector<char> to(from.size());
    return compare(
        write_json, [&](int) { memcpy(to.data(), from.data(), from.size()); }, 1, 1);
}

Ratio snapshot_over_clock_reads() {
    return compare(
        write_json, [](int) { two_clock_reads(5000); }, 1, 1);
}

void snapshots() {
    fill_on_threads(50, 4);
    const Ratio small = snapshot_over_clock_reads();
    fill_on_threads(200, 16);
    const Ratio large = snapshot_over_clock_reads();
    report("200 rows on 16 threads, over a memcpy", snapshot_over_memcpy());
    report("the same, over 50 rows on 4 threads", large.value / small.value);
}

double cpu_seconds() {
    return static_cast<double>(clock()) / CLOCKS_PER_SEC;
}

void monitor() {
    constexpr unsigned seconds = 10;
    fill_on_threads(200, 16);
    // In memory, as the default directory is.
    char directory[] = "/dev/shm/latmet-bench-XXXXXX";
    if (mkdtemp(directory) == nullptr)
        abort();
    latmet_configure((std::string("publish=") + directory).c_str());
    usleep(1500000);
    const double before = cpu_seconds();
    sleep(seconds);
    const double used = cpu_seconds() - before;
    if (std::filesystem::is_empty(directory))
        abort();
    latmet_configure("publish=off");
    std::filesystem::remove_all(directory);
    report("publishing 200 rows on 16 threads", 100 * used / seconds, "% of a core");
}

template <void (*Body)()>
void run_threads(int times) {
    for (int i = 0; i < times; i++)
        std::thread(Body).join();
}

void do_nothing() {}
void time_classic() {
    EMPTY_CLASSIC("classic");
}
void time_latency() {
    EMPTY_LATENCY();
}
void time_scope() {
    LATMET_SCOPE("scope");
}

void short_threads() {
    report("END_TIMER2", compare(run_threads<time_classic>, run_threads<do_nothing>, 1, 30));
    report("latency timer", compare(run_threads<time_latency>, run_threads<do_nothing>, 1, 30));
    report("scope", compare(run_threads<time_scope>, run_threads<do_nothing>, 1, 30));
}

double ns_per_new_name(int first, int count) {
    const uint64_t start = now_ns();
    for (int i = first; i < first + count; i++) {
        LATMET_SCOPE("name " + std::to_string(i));
    }
    return static_cast<double>(now_ns() - start) / count;
}

void new_names() {
    const double early = ns_per_new_name(0, 10000);
    const double late = ns_per_new_name(10000, 990000);
    report("a million, over the first ten thousand", {late / early, late});
}

template <pid_t (*Fork)()>
void fork_and_wait(int times) {
    for (int i = 0; i < times; i++) {
        const pid_t child = Fork();
        if (child == 0)
            _exit(0);
        waitpid(child, nullptr, 0);
    }
}

void forks() {
    for (int row = 0; row < 10000; row++) {
        LATMET_SCOPE("row " + std::to_string(row));
    }
    report("with 10,000 rows", compare(fork_and_wait<fork>, fork_and_wait<_Fork>, 1, 2));
}

} // namespace

void measure_state() {
    play("A short-lived thread with one timed call, over one with none", "", short_threads);
    play("Distinct names", "", new_names);
    play("A fork, over one that runs no handlers", "", forks);
    play("Memory", "", memory);
    play("A JSON snapshot", "", snapshots);
    play_later("The monitor", "", monitor);
}

} // namespace bench
