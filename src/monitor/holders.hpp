// Follows a thread's wait to the thread or the process that it waits for.
#pragma once

#include "store/observations.hpp"

namespace latmet::monitor {

// Call this just after the waiter has been observed. It adds a holder in this process to the table.
void find_holder(store::Observation &waiter, store::Observations &table,
                 const os::Observer &observer, Allocator allocator);

// Once every thread is observed, gives each wait its holder's call or name, and marks the holders.
void name_holders(store::Observations &table, Allocator allocator);

// Looks again, and returns whether the thread waits for the same thing behind the same holder.
bool still_has_holder(const store::Observation &waiter, const os::Observer &observer);

} // namespace latmet::monitor
