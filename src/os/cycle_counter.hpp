// The clock of `clock=tsc`, which converts the processor's cycle counter to nanoseconds along a
// straight line. The line is drawn again every 100 ms, from a comparison with the monotonic clock.
// docs/architecture.md has the method.
#pragma once

#include "os/lock.hpp"

namespace latmet::os {

inline uint64_t read_ticks() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

// Whether the kernel keeps its own time with the counter, and so has found it steady on every CPU.
bool kernel_trusts_cycle_counter();

// Turns ticks into a time that runs at the rate of the monotonic clock, and never steps unless the
// counter does. The caller passes in both sources, so that a test can make them jump.
class CycleClock {
public:
    struct Sources {
        uint64_t (*ticks)();
        uint64_t (*monotonic_ns)();
    };

    // The fast path. Returns false during calibration, when the line has expired, and when the
    // counter has jumped.
    bool convert(uint64_t ticks, uint64_t &ns) const {
        uint64_t line[valid_ticks + 1];
        const bool whole = line_.try_read(line);
        const uint64_t elapsed = ticks - line[base_ticks];
        ns = line[base_ns] + (elapsed * line[scale] >> scale_bits);
        return whole && elapsed < line[valid_ticks];
    }

    // The slow path, for when `convert` has failed. It renews the line if that is due, and never
    // waits.
    uint64_t compare_and_read(Sources sources);

private:
    // The line is ns = base_ns + ((ticks - base_ticks) * scale >> scale_bits). It holds for
    // `valid_ticks` ticks, which is 0 during calibration.
    enum { base_ticks, base_ns, scale, valid_ticks, base_monotonic_ns, word_count };
    using Line = Versioned<word_count>;
    static constexpr unsigned scale_bits = 32;

    struct Sample {
        uint64_t ticks;
        uint64_t monotonic_ns;
    };

    static Sample take_sample(Sources sources);
    static uint64_t time_at(const Line::Words &line, Sample sample);
    static void advance(Line::Words &line, Sample sample);

    Line line_;
    Lock comparing_;
};

} // namespace latmet::os
