#pragma once

#include "os/atomic.hpp"

namespace latmet::os {

// What went wrong in this run. Every layer adds to it, and a snapshot reports it.
struct alignas(cache_line) Health {
    Atomic<uint64_t> misuse;
    Atomic<uint64_t> failures;
    Atomic<uint64_t> lines_suppressed;
    Atomic<uint64_t> lines_dropped;
};

inline constinit Health health;

} // namespace latmet::os
