// For `cause=on`, a call starts with a baseline: a reading of its thread's use of the CPU. A
// reading costs as much as several timed calls, so calls that start close together share one.
#pragma once

#include "os/clock.hpp"
#include "store/thread.hpp"

namespace latmet::timers {

constexpr uint64_t baseline_life_ns = 2 * millisecond;

// Returns the time after the reading, so that the reading is no part of the call.
[[gnu::cold, gnu::noinline]] inline uint64_t refresh_baseline(store::Thread &thread) {
    thread.prepare_for_sampling();
    thread.usage = os::read_usage_before_call(thread.id.load_relaxed(), thread.usage);
    const uint64_t now_ns = os::now();
    thread.usage_expiry_ns = saturating_add(now_ns, baseline_life_ns);
    return now_ns;
}

// Makes `thread.usage` fit to be the baseline of a call that starts now. Returns the call's start.
[[gnu::always_inline]] inline uint64_t start_with_baseline(store::Thread &thread) {
    const uint64_t now_ns = os::now();
    if (now_ns >= thread.usage_expiry_ns) [[unlikely]]
        return refresh_baseline(thread);
    return now_ns;
}

} // namespace latmet::timers
