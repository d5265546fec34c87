// The wait for a named lock. It is timed as a scope, and these note who was in the way.
#pragma once

#include "store/looks.hpp"

namespace latmet::timers {

// Inside that scope, round the call that blocks.
void begin_lock_wait(os::HostLock lock);
void end_lock_wait();

// For a call that has just ended on this thread. If it spent a good part of its time in one such
// wait, `waiting`, which has what ticks saw, gets that lock's holder.
void recall_lock_wait(uint64_t start_ns, uint64_t end_ns, store::Waiting &waiting);

} // namespace latmet::timers
