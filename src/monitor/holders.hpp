#pragma once

#include "store/looks.hpp"

namespace latmet::monitor {

// The thread of this process that has the lock for which `look.latest` waits, or 0. `lock` is set
// if the wait has no timeout.
uint32_t find_holder(const store::Look &look, const os::Observer &observer, os::HostLock &lock);

// Marks the cycles of holders that the tick before saw too, and posts a line for each new one.
void find_deadlocks(const store::Looks &looks, const os::Observer &observer);

} // namespace latmet::monitor
