// What the scenes of the library's benchmark share. A time is a ratio of two things that take turns
// within one run, so that changes in the machine's speed cancel out.
#pragma once

#include "bench/figures.hpp"

#include <latmet/latmet.h>
#include <latmet/timers.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

// Does its work this many times.
using Work = std::function<void(int times)>;

struct Kind {
    std::string name;
    Work work;
};

// END_TIMER2, a latency timer and a scope, each round an empty block.
std::vector<Kind> main_kinds();
// The same with HdrHistogram_c. Empty if that is not installed.
Work hdr_histogram_for_each_thread();

struct Ratio {
    double value;   // the median over the rounds
    double cost_ns; // of the measured work, done once
};

// Each thread does both kinds of work, and all threads start each turn together.
Ratio compare(const Work &measured, const Work &reference, int threads, int times = 5000);

void report(const std::string &name, Ratio ratio);

using Scene = std::function<void()>;

// Runs the scene, if it was chosen, in a child process that has these settings in LATMET.
void play(const std::string &title, const std::string &settings, const Scene &scene);
// The same for a scene that mostly sleeps and measures only its own CPU time. All such scenes run
// side by side, in finish_scenes.
void play_later(const std::string &title, const std::string &settings, const Scene &scene);

// Chooses the scenes that have one of the words in their title. With no words, chooses all.
void choose_scenes(const std::vector<std::string> &words);
// Returns false if a scene crashed or failed.
bool finish_scenes();

std::string exported(latmet_format format);

uint64_t now_ns();
void two_clock_reads(int times);

void measure_calls();
void measure_instructions();
// What measure_instructions runs under Valgrind.
void repeat_for_count(const std::string &kind, int repeats);
void measure_many_sites();
void measure_state();
void measure_watched_timers();
void measure_others();
void measure_why();
void measure_stacks();
void measure_services();
void measure_short_workers();
void measure_daemon();

} // namespace bench

#define EMPTY_CLASSIC(name)                                                                        \
    DEF_TIMERS;                                                                                    \
    START_TIMER;                                                                                   \
    END_TIMER2(name)
#define EMPTY_LATENCY()                                                                            \
    DECL_LATENCY_TIMER;                                                                            \
    START_LATENCY_TIMER();                                                                         \
    END_LATENCY_TIMER({1, 0})

#define BENCH_WORK(...)                                                                            \
    [](int times) {                                                                                \
        for (int i = 0; i < times; i++) {                                                          \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }
