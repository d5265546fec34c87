#pragma once

#include "stats/basics.hpp"

namespace latmet::monitor {

// Looks at the thread of each open call that is past its limit or stuck, and at whoever holds it
// up. It posts a line for each new deadlock, and leaves the rest in store/looks.hpp. One thread at
// a time. Gives false if it is resting instead, after a look at very many.
bool look_at_threads(uint64_t now_ns);

} // namespace latmet::monitor
