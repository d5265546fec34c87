#pragma once

#include "stats/basics.hpp"

namespace latmet::monitor {

// The monitor's work, from its own thread or from latmet_tick. Any thread may call it.
void tick();

// Removes the published files if `publish` has been turned off.
void withdraw_unless_wanted(uint64_t deadline_ns);

// At exit: removes them, and no later tick brings them back.
void withdraw_for_good(uint64_t deadline_ns);

} // namespace latmet::monitor
