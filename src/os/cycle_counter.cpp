#include "os/cycle_counter.hpp"

#include "os/files.hpp"
#include "stats/wide.hpp"

#include <fcntl.h>

namespace latmet::os {
namespace {

constexpr uint64_t calibration_step_ns = 10 * millisecond;
constexpr uint64_t valid_ns = 100 * millisecond;
// Two measurements of the rate agree if they differ by at most one part in this many.
constexpr uint64_t agreement = 5000;

uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

} // namespace

bool kernel_trusts_cycle_counter() {
#if defined(__x86_64__)
    const Text wanted = "tsc\n";
#elif defined(__aarch64__)
    const Text wanted = "arch_sys_counter\n";
#else
    const Text wanted;
#endif
    const File file(open_file(
        AT_FDCWD, "/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY));
    char name[32] = {};
    const long size = read_file(file.descriptor(), {name, sizeof name});
    return size > 0 && Text(name, static_cast<size_t>(size)) == wanted;
}

// Reads both sources at nearly one instant. An interrupt can come between the reads, so this takes
// the closest of three tries.
CycleClock::Sample CycleClock::take_sample(Sources sources) {
    Sample best{};
    uint64_t least_gap = never;
    for (int attempt = 0; attempt < 3; attempt++) {
        const uint64_t before = sources.ticks();
        const uint64_t monotonic = sources.monotonic_ns();
        const uint64_t gap = sources.ticks() - before;
        if (gap <= least_gap) {
            least_gap = gap;
            best = {before + gap / 2, monotonic};
        }
    }
    return best;
}

// The time at `sample`: by the counter, unless the counter has jumped, and then by the monotonic
// clock. A counter that is ahead by less than a line's lifetime is believed, because `convert` may
// already have returned such a time.
uint64_t CycleClock::time_at(const Line::Words &line, Sample sample) {
    const uint64_t expected = line[base_ns] + (sample.monotonic_ns - line[base_monotonic_ns]);
    if (line[valid_ticks] == 0 || sample.ticks < line[base_ticks])
        return expected;
    const stats::Sum product = stats::multiply(sample.ticks - line[base_ticks], line[scale]);
    if (product.word[1] >> scale_bits != 0)
        return expected;
    const uint64_t counted = saturating_add(line[base_ns], product.word[1] << (64 - scale_bits) |
                                                               product.word[0] >> scale_bits);
    return counted > expected + valid_ns ? expected : counted;
}

// Draws a new line through `sample`. It is valid only if two rates in a row agree.
void CycleClock::advance(Line::Words &line, Sample sample) {
    uint64_t measured = 0;
    if (line[base_monotonic_ns] != 0 && sample.ticks > line[base_ticks]) {
        const auto ns = static_cast<double>(sample.monotonic_ns - line[base_monotonic_ns]);
        const double ns_per_tick = ns / static_cast<double>(sample.ticks - line[base_ticks]);
        measured = static_cast<uint64_t>(lesser(ns_per_tick, 1e6) * 0x1p32);
    }
    const bool agreed = measured != 0 && distance(measured, line[scale]) <= measured / agreement;
    line[base_ns] = time_at(line, sample);
    line[base_ticks] = sample.ticks;
    line[base_monotonic_ns] = sample.monotonic_ns;
    line[scale] = measured;
    line[valid_ticks] = agreed ? (valid_ns << scale_bits) / measured : 0;
}

uint64_t CycleClock::compare_and_read(Sources sources) {
    Line::Words line;
    line_.read(line);
    if (line[valid_ticks] == 0) {
        const uint64_t monotonic = sources.monotonic_ns();
        if (monotonic - line[base_monotonic_ns] < calibration_step_ns)
            return time_at(line, {0, monotonic});
    }
    const uint64_t compared_at = line[base_monotonic_ns];
    const bool comparing = comparing_.try_lock();
    line_.read(line);
    const Sample sample = take_sample(sources);
    const uint64_t now = time_at(line, sample);
    if (comparing) {
        // Another thread may just have renewed the line, and so short a step would give a poor
        // rate.
        const bool on_line = sample.ticks - line[base_ticks] < line[valid_ticks];
        if (line[base_monotonic_ns] == compared_at && !on_line) {
            advance(line, sample);
            line_.write(line);
        }
        comparing_.unlock();
    }
    return now;
}

} // namespace latmet::os
