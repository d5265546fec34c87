// The one way from the recording code up to src/runtime.
#pragma once

#include "os/atomic.hpp"

namespace latmet::store {

// Cleared in a fork child, whose first timed call has work to do too.
inline constinit os::Atomic<bool> timing_has_begun;

// While that is put off for `monitor_delay`, the start of a scope must come to begin_timing too.
inline constinit os::Atomic<bool> starts_are_watched;

// Defined in src/runtime. It may write lines, so hold no lock.
[[gnu::cold]] void on_first_timed_call();

inline void begin_timing() {
    // Acquire: pairs with on_first_timed_call, which sets everything up first.
    if (!timing_has_begun.load_acquire()) [[unlikely]]
        on_first_timed_call();
}

} // namespace latmet::store
