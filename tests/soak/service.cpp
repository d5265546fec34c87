// `soak-service SECONDS`: a pre-fork service recycles its workers and reloads, while the command
// reads its totals. The workers keep their own count in a shared file.
#include "latmet/latmet.h"
#include "soak/checks.hpp"

#include <atomic>
#include <cinttypes>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <random>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>

namespace {

namespace fs = std::filesystem;
using soak::Clock;

constexpr int workers_at_once = 6;
constexpr auto reload_interval = std::chrono::milliseconds(1300);
constexpr const char *tally_variable = "SOAK_TALLY";

struct Tally {
    std::atomic<uint64_t> requests, doomed, workers, kills, reloads, bad_ends;
    std::atomic<int> live_workers;
    std::atomic<bool> may_reload, must_stop;
};

Tally &map_tally(const char *path) {
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (ftruncate(file, sizeof(Tally)) != 0)
        abort();
    void *memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return *static_cast<Tally *>(memory);
}

// A worker that will be killed may lose its last period's calls, so it records in a separate row.
[[noreturn]] void be_a_worker(Tally &tally, uint64_t number) {
    std::minstd_rand random(static_cast<unsigned>(number + 1));
    random.discard(3);
    const bool is_killed = number % 7 == 0;
    for (auto calls = random() % 200; calls > 0; calls--) {
        ++(is_killed ? tally.doomed : tally.requests);
        LATMET_SCOPE(is_killed ? "doomed" : "request");
        usleep(static_cast<useconds_t>(random() % 3000));
    }
    if (is_killed) {
        tally.kills++;
        raise(SIGKILL);
    }
    if (number % 3 != 0)
        exit(EXIT_SUCCESS);
    _exit(latmet_flush() == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

int be_the_master(Tally &tally, char **argv) {
    const auto reload_at = Clock::now() + reload_interval;
    while (!tally.must_stop || tally.live_workers > 0) {
        if (tally.may_reload && Clock::now() > reload_at) {
            tally.reloads++;
            latmet_flush();
            execv("/proc/self/exe", argv);
            abort();
        }
        if (!tally.must_stop && tally.live_workers < workers_at_once) {
            const uint64_t number = tally.workers++;
            tally.live_workers++;
            if (fork() == 0)
                be_a_worker(tally, number);
            continue;
        }
        LATMET_SCOPE("wait");
        int status = 0;
        if (wait(&status) < 0)
            abort();
        tally.bad_ends += status != 0 && status != SIGKILL;
        tally.live_workers--;
    }
    return EXIT_SUCCESS;
}

struct Totals {
    uint64_t requests = 0;
    uint64_t doomed = 0;
};

Totals read_totals(const fs::path &directory) {
    const std::string command =
        LATMET_TOOL " report --format csv --columns count 2>/dev/null " + directory.string();
    Totals totals;
    FILE *output = popen(command.c_str(), "r");
    for (char line[100]; fgets(line, sizeof line, output) != nullptr;) {
        sscanf(line, "request,%" SCNu64, &totals.requests);
        sscanf(line, "doomed,%" SCNu64, &totals.doomed);
    }
    pclose(output);
    return totals;
}

} // namespace

int main(int argc, char **argv) {
    if (const char *path = getenv(tally_variable))
        return be_the_master(map_tally(path), argv);

    const long seconds = soak::seconds_asked(argc, argv);
    std::string scratch = fs::temp_directory_path() / "latmet-soak-XXXXXX";
    if (mkdtemp(scratch.data()) == nullptr) {
        perror(scratch.c_str());
        return 2;
    }
    const std::string directory = scratch + "/published";
    const std::string tally_path = scratch + "/tally";
    Tally &tally = map_tally(tally_path.c_str());
    tally.may_reload = true;
    const pid_t master = fork();
    if (master == 0) {
        setenv(tally_variable, tally_path.c_str(), 1);
        setenv("LATMET", ("log=none; period=100ms; publish=" + directory).c_str(), 1);
        execv("/proc/self/exe", argv);
        abort();
    }

    uint64_t readings = 0;
    uint64_t bad_readings = 0;
    std::thread reader([&] {
        for (Totals before; !tally.must_stop; usleep(50000), readings++) {
            const Totals now = read_totals(directory);
            bad_readings += now.requests < before.requests || now.requests > tally.requests ||
                            now.doomed < before.doomed || now.doomed > tally.doomed;
            before = now;
        }
    });
    // A reload resets the master's memory, so reloads stop half way, before memory is measured.
    const Clock::duration tenth = std::chrono::milliseconds(100 * seconds);
    std::this_thread::sleep_for(5 * tenth);
    tally.may_reload = false;
    std::this_thread::sleep_for(tenth);
    const long early_kib = soak::least_resident_kib_for(master, tenth);
    std::this_thread::sleep_for(2 * tenth);
    const long late_kib = soak::least_resident_kib_for(master, tenth);
    tally.must_stop = true;
    reader.join();
    int status = -1;
    waitpid(master, &status, 0);

    uint64_t crashes = 0;
    uint64_t files = 0;
    for (const fs::directory_entry &file : fs::recursive_directory_iterator(directory)) {
        if (const fs::path ending = file.path().extension(); ending != ".moment")
            ++(ending == ".crash" ? crashes : files);
    }
    printf("# %ld s: %" PRIu64 " workers, %" PRIu64 " killed, %" PRIu64 " reloads, %" PRIu64
           " readings\n",
           seconds, tally.workers.load(), tally.kills.load(), tally.reloads.load(), readings);
    soak::Checks checks;
    checks.expect("requests", read_totals(directory).requests, tally.requests);
    checks.expect("readings that fell, or had calls that no one made", bad_readings, 0);
    checks.expect("processes that failed", tally.bad_ends + (status != 0 ? 1 : 0), 0);
    checks.expect_at_most("records of crashes", crashes, 128);
    checks.expect_at_most("files beside the history", files, 64);
    checks.expect_flat_memory(early_kib, late_kib, seconds);
    fs::remove_all(scratch);
    return checks.finish();
}
