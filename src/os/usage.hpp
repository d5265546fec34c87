#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// What a thread has used so far. The counts may wrap, since only differences matter.
struct Usage {
    uint64_t cpu_ns = 0;
    uint32_t waits = 0;
    uint32_t preemptions = 0;
    uint32_t major_faults = 0;
    uint32_t thread = 0; // whose it is; 0 where there is no reading
};

// Of the calling thread, whose id is `thread`. It makes two system calls.
Usage read_usage(uint32_t thread);

} // namespace latmet::os
