// The monitor's work, as its thread and latmet_tick see it.
#pragma once

#include "monitor/observer.hpp"

namespace latmet::monitor {

// Observes the threads that are in overdue calls. At a tick it also posts a line for each stuck
// call. The caller flushes the log. Only one thread at a time may call it.
void observe(Occasion occasion);

// Puts the tick thread to sleep until `wake_ns`, or until store::monitor_wakeup is signalled after
// `ticket` was taken. Returns true, early, if a short stall is due to be observed.
bool sleep_until_short_stall(uint32_t ticket, uint64_t wake_ns);

// Posts a line for each new reason why there are no stacks.
void post_stack_troubles();

} // namespace latmet::monitor
