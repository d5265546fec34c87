// The system's own clocks, for deadlines and timestamps. Unlike clock.hpp, no setting or test
// replaces them.
#pragma once

#include "stats/basics.hpp"

#include <time.h>

namespace latmet::os {

inline uint64_t ns_of(const timespec &time) {
    return static_cast<uint64_t>(time.tv_sec) * second + static_cast<uint64_t>(time.tv_nsec);
}

// These clocks always exist, so reading one cannot fail or change errno.
inline uint64_t read_clock(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return ns_of(time);
}

inline uint64_t monotonic_ns() {
    return read_clock(CLOCK_MONOTONIC);
}

// Since the Unix epoch.
inline uint64_t wall_ns() {
    return read_clock(CLOCK_REALTIME);
}

} // namespace latmet::os
