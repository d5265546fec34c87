// What a service costs its workers, and its readers.
#include "measure.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace bench {
namespace {

namespace fs = std::filesystem;

// In memory, as the default one is.
class Directory {
public:
    Directory() {
        if (mkdtemp(path_.data()) == nullptr)
            abort();
    }
    Directory(const Directory &) = delete;
    ~Directory() { fs::remove_all(path_); }

    const std::string &path() const { return path_; }
    void publish() const { latmet_configure(("name=bench; publish=" + path_).c_str()); }

    // Of the largest file with this ending.
    double most_bytes(const std::string &ending) const {
        uintmax_t most = 0;
        for (const fs::directory_entry &entry : fs::recursive_directory_iterator(path_)) {
            if (entry.path().extension() == ending)
                most = std::max(most, entry.file_size());
        }
        return static_cast<double>(most);
    }

private:
    std::string path_ = "/dev/shm/latmet-bench-XXXXXX";
};

double cpu_ms(clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

// From 10 µs to 10 ms, in 640 buckets.
void fill_rows(int rows) {
    for (int row = 0; row < rows; row++) {
        latmet_site *site = latmet_get_site(("row" + std::to_string(row)).c_str());
        for (uint64_t ns = 10000; ns < 10000000; ns += ns / 200)
            latmet_record(site, ns);
    }
}

// Gives the CPU time that each worker took from its call of exit, in ms and sorted.
std::vector<double> run_workers(int count, int at_once, const std::function<void()> &work) {
    struct Start {
        pid_t pid;
        double ms;
    };
    const size_t size = sizeof(Start) * static_cast<size_t>(count);
    auto *starts = static_cast<Start *>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    std::vector<double> costs;
    fflush(stdout);
    for (int started = 0; started < count + at_once; started++) {
        rusage used{};
        if (const pid_t pid = started >= at_once ? wait4(-1, nullptr, 0, &used) : -1; pid > 0) {
            int last = std::min(started, count) - 1;
            while (starts[last].pid != pid)
                last--;
            costs.push_back(static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e3 +
                            static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) /
                                1e3 -
                            starts[last].ms);
        }
        if (started < count && fork() == 0) {
            work();
            starts[started] = {getpid(), cpu_ms()};
            exit(0);
        }
    }
    munmap(starts, size);
    std::sort(costs.begin(), costs.end());
    return costs;
}

std::string output_of_report(const Directory &directory) {
    const std::string line =
        LATMET_TOOL + (" report --format csv --columns count " + directory.path());
    FILE *output = popen(line.c_str(), "r");
    char text[256] = {};
    if (output == nullptr || fread(text, 1, sizeof text - 1, output) == 0 || pclose(output) != 0)
        abort();
    return text;
}

void many_workers() {
    const Directory few;
    const Directory many;
    double lost = 0;
    for (const auto &[directory, count] : {std::pair{&few, 100}, {&many, 10000}}) {
        run_workers(count, 50, [directory = directory] {
            directory->publish();
            for (int call = 0; call < 5; call++) {
                LATMET_SCOPE("request");
                usleep(10000);
            }
        });
        const std::string text = output_of_report(*directory);
        lost += std::abs(5.0 * count - std::stod(text.substr(text.rfind(',') + 1)));
    }
    report("calls lost or counted twice", lost);
    report(
        "latmet report, over that after 100 workers",
        compare([&](int) { output_of_report(many); }, [&](int) { output_of_report(few); }, 1, 1));
}

void leaving() {
    const Directory directory;
    const std::vector<double> plain = run_workers(30, 1, [] { fill_rows(50); });
    const std::vector<double> costs = run_workers(150, 1, [&] {
        latmet_configure("monitor=off");
        directory.publish();
        fill_rows(50);
    });
    report("the median exit, less one with no publishing",
           costs[costs.size() / 2] - plain[plain.size() / 2], "ms of CPU");
    report("the longest exit", costs.back(), "ms of CPU");
}

// Gives the greatest share of a core that any one worker took, in percent.
double publish_among(const Directory &directory, int workers) {
    constexpr unsigned seconds = 10; // one step of the history
    auto *shares = static_cast<double *>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    run_workers(workers, workers, [&] {
        fill_rows(200);
        directory.publish();
        sleep(2);
        const double before = cpu_ms();
        sleep(seconds);
        const double share = (cpu_ms() - before) / 10 / seconds;
        shares[getpid() % 512] = std::max(shares[getpid() % 512], share);
    });
    return *std::max_element(shares, shares + 512);
}

void siblings(int workers) {
    const Directory directory;
    report("the busiest", publish_among(directory, workers), "% of a core");
    // An hour has 30 history points for its last 5 minutes, and 55 for the rest.
    if (workers == 8)
        report("an hour of their history", directory.most_bytes(".moment") * 85 / (1 << 20), "MiB");
}

} // namespace

void measure_services() {
    play("A service of 10,000 workers that live 50 ms", "limit=off", many_workers);
    play("Leaving a service, with 50 busy rows", "limit=off", leaving);
    for (const int workers : {1, 8, 48}) {
        play_later("Workers that each publish 200 busy rows: " + std::to_string(workers),
                   "limit=off", [workers] { siblings(workers); });
    }
}

} // namespace bench
