#pragma once

#include "stats/basics.hpp"

namespace latmet::monitor {

// Posts a line for each open call whose age has passed `stuck`, or twice that, and so on, since it
// was last looked at. One thread at a time.
void post_stuck_calls(uint64_t now_ns);

} // namespace latmet::monitor
