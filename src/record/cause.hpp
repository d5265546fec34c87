// `cause=on`. Reading a thread's usage costs several timed calls, so calls that start close
// together share one reading.
#pragma once

#include "os/clock.hpp"
#include "record/thread.hpp"

namespace latmet::record {

// Whether any rule turns it on. A classic timer has no name to ask about until its end.
inline constinit os::Atomic<bool> any_cause;

// Gives the time again, so that the reading is no part of the call.
[[gnu::cold]] uint64_t refresh_usage(Thread &thread);

// Reads the clock for the start of a call, and fills in `baseline`.
[[gnu::always_inline]] inline uint64_t start_with_baseline(Thread &thread, os::Usage &baseline) {
    uint64_t now_ns = os::now();
    if (now_ns >= thread.usage_expiry_ns) [[unlikely]]
        now_ns = refresh_usage(thread);
    baseline = thread.usage;
    return now_ns;
}

[[gnu::always_inline]] inline uint64_t start_without_baseline(os::Usage &baseline) {
    baseline.thread = 0;
    return os::now();
}

// What the calling thread has used over a call of `ns`. It has no thread if that is not known.
os::Usage usage_since(const os::Usage &baseline, uint64_t ns);

} // namespace latmet::record
