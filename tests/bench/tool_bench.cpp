// The latmet command against jq on the same data, and against itself on ten times as much. It
// compares CPU time, the best of a few runs.
#include "figures.hpp"
#include "scratch.hpp"
#include "tool/known_run.hpp"

#include <algorithm>
#include <cstdio>
#include <fcntl.h>
#include <fstream>
#include <random>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using Command = std::vector<std::string>;

constexpr unsigned rows = 200;
constexpr unsigned snapshots = 360;
constexpr unsigned few = 72;
constexpr unsigned many = 10 * few;

struct Cost {
    double seconds = HUGE_VAL;
    double peak_kib = HUGE_VAL;
};

// Runs `work` in a child, which it must end.
template <class Work>
Cost cost_of(const std::string &name, Work work) {
    const pid_t child = fork();
    if (child == 0)
        work();
    int status = 0;
    rusage usage{};
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
        throw std::runtime_error(name + " failed");
    return {static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
            static_cast<double>(usage.ru_maxrss)};
}

Cost measure(const Command &command) {
    std::vector<char *> arguments;
    for (const std::string &argument : command)
        arguments.push_back(const_cast<char *>(argument.c_str()));
    arguments.push_back(nullptr);
    Cost best;
    for (int i = 0; i < 3; i++) {
        const Cost cost = cost_of(command[0], [&] {
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
            execvp(arguments[0], arguments.data());
            _exit(127);
        });
        best = {std::min(best.seconds, cost.seconds), std::min(best.peak_kib, cost.peak_kib)};
    }
    return best;
}

std::string recording(unsigned length) {
    return std::to_string(length) + ".jsonl";
}

std::string file(unsigned number) {
    return std::to_string(number) + ".json";
}

// The daemon has run for a while, so its snapshots are all of about one size.
void write_data() {
    std::mt19937_64 random(1);
    std::lognormal_distribution<double> spread(0, 0.15);
    test::KnownRun run;
    const auto work = [&](unsigned calls) {
        for (unsigned row = 0; row < rows; row++) {
            const std::string path =
                std::to_string(row / 10).append("_request/step_") + std::to_string(row % 10);
            for (unsigned call = 0; call < calls; call++)
                run.call(path, static_cast<uint64_t>(1e4 * (1 + row) * spread(random)), 7);
        }
    };
    work(300);
    for (unsigned i = 0; i < many; i++) {
        work(i % 20 == 0 ? 1 : 0);
        const std::string line = run.at(3600 + 10 * i).json();
        for (const unsigned length : {few, snapshots, many}) {
            if (i < length)
                std::ofstream(recording(length), std::ios::app) << line;
        }
        test::KnownRun worker("exampled", 1000 + i);
        worker.snapshot.timers = run.snapshot.timers;
        worker.at(3600).save(file(i));
    }
}

Command with_files(Command command, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        command.push_back(file(i));
    return command;
}

void compare() {
    // In a child, since this process's size would count towards the peaks of later ones.
    cost_of("writing the data", [] {
        write_data();
        _exit(0);
    });
    const auto report = [](unsigned length) {
        return measure({LATMET_TOOL, "report", recording(length)});
    };
    const auto merge = [](unsigned count) {
        return measure(with_files({LATMET_TOOL, "merge"}, count)).seconds;
    };
    const auto across = [](unsigned count) {
        return measure(with_files({LATMET_TOOL, "report", "--across=p99"}, count)).seconds;
    };
    const Cost short_report = report(few);
    const Cost long_report = report(many);
    bench::print_title("The command, on snapshots of 200 rows");
    bench::report("report of 360, over jq",
                  report(snapshots).seconds /
                      measure({"jq", "-c", ".time", recording(snapshots)}).seconds);
    bench::report("merge of 360, over jq",
                  merge(snapshots) / measure(with_files({"jq", "-c", ".time"}, snapshots)).seconds);
    bench::report("report, time for ten times the snapshots",
                  long_report.seconds / short_report.seconds);
    bench::report("merge, time for ten times the files", merge(many) / merge(few));
    bench::report("--across, time for ten times the files", across(many) / across(few));
    bench::report("report, memory for ten times the snapshots",
                  long_report.peak_kib / short_report.peak_kib);
}

} // namespace

int main() {
    return run_in_scratch_directory(compare);
}
