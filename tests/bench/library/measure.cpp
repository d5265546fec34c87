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

constexpr size_t warm_rounds = 10;
constexpr size_t rounds = 61;

struct Waiting {
    std::string title;
    std::string settings;
    Scene scene;
    FILE *output = nullptr;
    pid_t child = -1;
};

std::vector<std::string> chosen_words;
std::vector<Waiting> waiting_scenes;
bool has_failed;

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

bool is_chosen(const std::string &title) {
    return chosen_words.empty() || std::ranges::any_of(chosen_words, [&](const std::string &word) {
               return title.find(word) != std::string::npos;
           });
}

pid_t start_scene(const std::string &settings, const Scene &scene, FILE *output) {
    fflush(stdout);
    const pid_t child = fork();
    if (child != 0)
        return child;
    dup2(fileno(output), STDOUT_FILENO);
    setenv("LATMET", ("log=none;" + settings).c_str(), 1);
    scene();
    exit(0);
}

void await_scene(const std::string &title, pid_t child) {
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
        fprintf(stderr, "\"%s\" failed, with the wait status %d.\n", title.c_str(), status);
        has_failed = true;
    }
}

// Without this, two threads could share one CPU for their first rounds.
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

void report(const std::string &name, Ratio ratio) {
    char cost[32];
    snprintf(cost, sizeof cost, "(%.1f ns)", ratio.cost_ns);
    report(name, ratio.value, cost);
}

void play(const std::string &title, const std::string &settings, const Scene &scene) {
    if (!is_chosen(title))
        return;
    print_title(title);
    await_scene(title, start_scene(settings, scene, stdout));
}

void play_later(const std::string &title, const std::string &settings, const Scene &scene) {
    if (is_chosen(title))
        waiting_scenes.push_back({title, settings, scene});
}

void choose_scenes(const std::vector<std::string> &words) {
    chosen_words = words;
}

bool finish_scenes() {
    for (Waiting &each : waiting_scenes) {
        each.output = tmpfile();
        if (each.output == nullptr)
            abort();
        each.child = start_scene(each.settings, each.scene, each.output);
    }
    for (const Waiting &each : waiting_scenes) {
        await_scene(each.title, each.child);
        print_title(each.title);
        if (fseek(each.output, 0, SEEK_SET) != 0)
            abort();
        for (char line[256]; fgets(line, sizeof line, each.output) != nullptr;)
            fputs(line, stdout);
        fclose(each.output);
    }
    return !has_failed;
}

} // namespace bench
