// The wait for a named lock is timed as a scope. These functions also note who held the lock.
#pragma once

#include "store/observations.hpp"

namespace latmet::timers {

// Call these inside that scope, just before and after the call that blocks.
void begin_lock_wait(os::HostLock lock);
void end_lock_wait();

// For a call that has just ended on this thread. `wait` has what the monitor saw, if anything. If
// the call spent at least a quarter of its time waiting for one named lock, `wait` gets that lock's
// holder. It may then point into `holder_name`.
void recall_lock_wait(uint64_t start_ns, uint64_t end_ns, store::Wait &wait,
                      os::ThreadName &holder_name);

} // namespace latmet::timers
