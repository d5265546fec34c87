// A thread's use of the CPU, read before and after a call so that `cause=on` can say why it was
// slow.
#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// Totals since the thread began. The counts may wrap, since only differences matter.
struct Usage {
    uint64_t cpu_ns = 0;
    uint64_t runqueue_ns = 0; // `never` if the kernel does not tell
    uint64_t taken_ns = 0;    // by the clock that times calls
    uint32_t waits = 0;
    uint32_t preemptions = 0;
    uint32_t major_faults = 0;
    uint32_t thread = 0; // the thread's ID, or 0 if the reading failed
};

// Both read the calling thread, whose ID is `thread`. The kernel may preempt a thread that reads
// its CPU clock, so that read comes first before a call and last after it. If the thread has not
// left the CPU since the reading `last`, /proc is not read again.
Usage read_usage_before_call(uint32_t thread, const Usage &last);
Usage read_usage_after_call(uint32_t thread);

// Reads another thread of this process from /proc. `usage.cpu_ns` is set already.
void read_usage_of_other(uint32_t thread, Usage &usage);

} // namespace latmet::os
