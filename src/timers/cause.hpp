// `cause=on`. Reading a thread's usage costs several timed calls, so calls that start close
// together share one reading.
#pragma once

#include "os/clock.hpp"
#include "stats/snapshot.hpp"
#include "store/rows.hpp"
#include "store/thread.hpp"

namespace latmet::timers {

// Gives the time again, so that the reading is no part of the call.
[[gnu::cold]] uint64_t refresh_usage(store::Thread &thread);

// For a call that starts at `now_ns`. Gives the time at which it starts after all.
[[gnu::always_inline]] inline uint64_t take_baseline(store::Thread &thread, os::Usage &baseline,
                                                     uint64_t now_ns) {
    if (now_ns >= thread.usage_expiry_ns) [[unlikely]]
        now_ns = refresh_usage(thread);
    baseline = thread.usage;
    return now_ns;
}

// For a call of `ns`. `used` is the difference of two readings round it, which may reach well
// beyond it. Gives nothing if that could change the verdict.
Text verdict_on(uint64_t ns, const os::Usage &used);

// Sets the cause and its figures, if they are known, for a call that has just ended on this thread.
void find_cause(const os::Usage &baseline, stats::SlowCall &call);

} // namespace latmet::timers
