// The wait for a named lock is timed as a scope. These functions also note who held the lock.
#pragma once

#include "store/wait.hpp"

namespace latmet::timers {

// Call these inside that scope, just before and after the call that blocks. `resource` is the
// lock's address, or 0 if that is not known.
void begin_lock_wait(uint64_t resource, os::HostLock lock);
void end_lock_wait();

// For a call that has just ended on this thread. `wait` has what the monitor saw, if anything. This
// leaves in it the thread that held the lock for most of the wait, or no holder. If the call spent
// at least a quarter of its time waiting for one named lock, the wait may become that one. `wait`
// may then point into `holder_name`, and into this thread's record of its waits.
void settle_holder(store::Stretch call, store::Wait &wait, os::ThreadName &holder_name);

} // namespace latmet::timers
