// Follows a thread's wait to the thread that holds the lock, and finds deadlocks among such waits.
#pragma once

#include "store/observations.hpp"

namespace latmet::monitor {

// Returns the thread of this process that holds the lock for which `waiter` was last seen to wait,
// or 0. It sets `lock` if the wait has no timeout.
uint32_t find_holder(const store::Observation &waiter, const os::Observer &observer,
                     os::HostLock &lock);

// Reads the lock again, and returns whether it and its holder are those that were observed.
bool still_has_holder(const store::Observation &waiter, const os::Observer &observer);

// Once every thread is observed, gives each wait its holder's call or name, and marks the holders.
void name_holders(const store::Observations &table);

// Marks each cycle of holders that two ticks have seen, and posts a line for each new one.
void find_deadlocks(const store::Observations &table, const os::Observer &observer);

} // namespace latmet::monitor
