// Decides why a call was slow, from two readings of its thread's use of the CPU.
#pragma once

#include "os/usage.hpp"
#include "stats/snapshot.hpp"

namespace latmet::report {

// Returns "cpu", "preempted", "paging" or "waiting" for a call of `ns`. `used` is the difference
// between two readings round the call. They may cover much more than the call, and the result is
// empty if that extra time could change it.
Text verdict_on(uint64_t ns, const os::Usage &used);

// Sets the cause and its figures in `call`, if there is a verdict. `call.ns` must be set.
void find_cause(const os::Usage &before, const os::Usage &after, stats::SlowCall &call);

} // namespace latmet::report
