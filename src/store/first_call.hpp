// latmet sets itself up at a process's first timed call. This hook is the only way in which the
// recording code calls up into src/runtime.
#pragma once

#include "os/atomic.hpp"

namespace latmet::store {

// Whether that setup is complete. A fork child clears it, since the child needs a setup of its own.
inline constinit os::Atomic<bool> timing_has_begun;

// Set while `monitor_delay` postpones the end of the setup. The start of every scope then calls
// begin_timing too, so that the monitor can start even if that scope never ends.
inline constinit os::Atomic<bool> starts_are_watched;

// Defined in src/runtime. It may write log lines, so the caller must hold no lock.
[[gnu::cold]] void on_first_timed_call();

inline void begin_timing() {
    // The acquire load pairs with the store that on_first_timed_call makes after the setup.
    if (!timing_has_begun.load_acquire()) [[unlikely]]
        on_first_timed_call();
}

} // namespace latmet::store
