// Finds holders in other processes: of a process-shared pthread lock, and of a file lock.
#pragma once

#include "store/observations.hpp"

namespace latmet::monitor {

// For a waiter whose lock has an owner and may be shared. The owner's ID could be from any process
// and any PID namespace. This keeps it as the holder only if that thread's process shares the lock.
void check_shared_owner(store::Observation &waiter, const store::Observations &table,
                        const os::Observer &observer, Allocator allocator);

// Gives a holder to each thread that waits for a file lock. It looks for a new one only if
// `may_search`, and only for a thread that is due a stuck line.
void find_file_lock_holders(const store::Observations &table, bool may_search, Allocator allocator);

} // namespace latmet::monitor
