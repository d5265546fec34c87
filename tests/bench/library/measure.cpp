#include "measure.hpp"

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace bench {
namespace {

constexpr size_t warm_rounds = 40;
constexpr size_t rounds = 201;

std::string chosen_word;
int missed;

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

void print_verdict(double value, double at_most) {
    if (at_most != 0)
        printf("  at most %g%s", at_most, value > at_most ? "  MISSED" : "");
    printf("\n");
    missed += at_most != 0 && value > at_most ? 1 : 0;
}

// So that two threads are on two CPUs from the first round.
void keep_to_cpu(const cpu_set_t &allowed, int nth) {
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && nth-- == 0) {
            cpu_set_t one;
            CPU_ZERO(&one);
            CPU_SET(cpu, &one);
            sched_setaffinity(0, sizeof one, &one);
        }
    }
}

} // namespace

std::string exported(latmet_format format) {
    std::string text;
    const auto append = [](const char *data, size_t size, void *to) {
        static_cast<std::string *>(to)->append(data, size);
        return 0;
    };
    latmet_write_callback(append, &text, format);
    return text;
}

uint64_t now_ns() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<uint64_t>(now.tv_sec) * 1000000000 + static_cast<uint64_t>(now.tv_nsec);
}

void two_clock_reads(int times) {
    for (int i = 0; i < times; i++) {
        timespec start;
        timespec end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        clock_gettime(CLOCK_MONOTONIC, &end);
    }
}

Ratio compare(const Work &measured, const Work &reference, int threads, int times) {
    const auto count = static_cast<size_t>(threads);
    std::vector<double> ratios(count * rounds);
    std::vector<double> costs(count * rounds);
    std::barrier together(threads);
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    const auto turn = [&](const Work &work) {
        together.arrive_and_wait();
        const uint64_t start = now_ns();
        work(times);
        return static_cast<double>(now_ns() - start) / times;
    };
    std::vector<std::jthread> team;
    for (size_t member = 0; member < count; member++) {
        team.emplace_back([&, member] {
            keep_to_cpu(allowed, static_cast<int>(member));
            for (size_t round = 0; round < warm_rounds + rounds; round++) {
                const size_t place = member * rounds + round - std::min(round, warm_rounds);
                costs[place] = turn(measured);
                ratios[place] = costs[place] / turn(reference);
            }
        });
    }
    team.clear();
    return {median(ratios), median(costs)};
}

void report(const std::string &what, Ratio ratio, double at_most) {
    printf("  %-46s %6.3f %10.1f ns", what.c_str(), ratio.value, ratio.cost_ns);
    print_verdict(ratio.value, at_most);
}

void report(const std::string &what, double value, const char *unit, double at_most) {
    printf("  %-46s %6.3f %-13s", what.c_str(), value, unit);
    print_verdict(value, at_most);
}

void play(const std::string &title, const std::string &settings, void (*scene)()) {
    if (title.find(chosen_word) == std::string::npos)
        return;
    printf("\n%s\n", title.c_str());
    fflush(stdout);
    if (fork() == 0) {
        missed = 0;
        setenv("LATMET", ("log=none;" + settings).c_str(), 1);
        scene();
        exit(missed);
    }
    int status = 0;
    wait(&status);
    if (!WIFEXITED(status))
        printf("  It ended with signal %d.\n", WTERMSIG(status));
    missed += WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

void choose_scenes(const std::string &word) {
    chosen_word = word;
}

int targets_missed() {
    return missed;
}

} // namespace bench
