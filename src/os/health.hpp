// Counts of what has gone wrong in this run. Every layer adds to them, and a snapshot reports them.
#pragma once

#include "os/atomic.hpp"

namespace latmet::os {

struct alignas(cache_line) Health {
    Atomic<uint64_t> misuse;
    Atomic<uint64_t> failures;
    Atomic<uint64_t> lines_suppressed;
    Atomic<uint64_t> lines_dropped;
};

inline constinit Health health;

// The error with which the kernel last refused memory, or 0.
inline constinit Atomic<int> mapping_error;

} // namespace latmet::os
