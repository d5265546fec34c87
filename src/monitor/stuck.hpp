#pragma once

#include "stats/basics.hpp"

namespace latmet::monitor {

// Posts a line for each open call whose age has passed `stuck`, or twice that, and so on, since its
// last line. Only the thread that observes may call it.
void post_stuck_calls(uint64_t now_ns);

// Whether post_stuck_calls would now have a line for a call on that thread.
bool is_stuck_line_due(uint32_t thread, uint64_t now_ns);

} // namespace latmet::monitor
