#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// What a thread has used so far. The counts may wrap, since only differences matter.
struct Usage {
    uint64_t cpu_ns = 0;
    uint64_t runqueue_ns = 0; // `never` if the kernel does not tell
    uint64_t taken_ns = 0;    // by the clock that times calls
    uint32_t waits = 0;
    uint32_t preemptions = 0;
    uint32_t major_faults = 0;
    uint32_t thread = 0; // whose it is; 0 where there is no reading
};

// Both are of the calling thread, whose id is `thread`. Reading its CPU time can end its turn, so
// each does that on the side away from the call. `last` saves a file if the thread has not left the
// CPU since.
Usage read_usage_before_call(uint32_t thread, const Usage &last);
Usage read_usage_after_call(uint32_t thread);

} // namespace latmet::os
