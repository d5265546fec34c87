// Helpers for tests that link the static library: a fake clock, captured log lines, and snapshots.
#pragma once

#include "latmet/latmet.h"
#include "latmet/timers.h"
#include "os/memory.hpp"
#include "stats/snapshot.hpp"
#include "support/runner.hpp"

#include <string>
#include <vector>

namespace test {

constexpr uint64_t us = 1000;
constexpr uint64_t ms = 1000 * us;
constexpr uint64_t sec = 1000 * ms;

// Replaces latmet's clock with one that moves only when told to.
void use_fake_clock(uint64_t start_ns = 0);
void set_time(uint64_t ns);
void advance(uint64_t ns);

// Fails the test if a rule is refused.
void configure(const std::string &settings);

// Sets the fake clock, and calls latmet_tick.
void tick_at(uint64_t seconds);

// Keeps the CPU busy for `ns` of real time.
void spin_for(uint64_t ns);

struct LogLine {
    int priority;
    std::string text; // with TIME for the time after "began=", and without the pairs below
    // The last pairs of the line, which describe the thread. They start at `thread=` in a slow
    // line, and at `thread_name=` in a stuck line.
    std::string thread = {};

    std::string whole() const { return text + thread; }
};

// Collects latmet's lines. The test fails if it ends with one that it has not taken.
void capture_log();
std::vector<LogLine> take_lines();
size_t lines_waiting();
// Takes the next line, which must be there already.
void expect_line(int priority, const std::string &text);
void expect_no_line();

// A snapshot of this process.
class Snapshot : public latmet::stats::Snapshot {
public:
    Snapshot();

    // Returns null if the snapshot has no such row.
    const latmet::stats::Timer *find(const std::string &path) const;
    // These fail the test if the snapshot has no such row or counter.
    const latmet::stats::Timer &timer(const std::string &path) const;
    const latmet::stats::Totals &totals(const std::string &path) const {
        return timer(path).totals;
    }
    uint64_t counter(const std::string &path) const;

    // The rows' paths in order, separated by spaces.
    std::string paths() const;

private:
    latmet::os::Scratch memory_;
};

// The output of latmet_write_callback.
std::string exported(latmet_format format);

inline std::string str(latmet::Text text) {
    return {text.data, text.size};
}

} // namespace test

#define ASSERT_SUM(sum, expected) ck_assert_uint_eq((sum).saturated(), expected)
