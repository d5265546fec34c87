#pragma once

#include "store/observations.hpp"

namespace latmet::monitor {

// Marks each cycle of holders that two ticks have seen, and posts a line for each new one.
void find_deadlocks(const store::Observations &table, const os::Observer &observer);

} // namespace latmet::monitor
