// latmet has bounds on memory, rows, depth and open spans. This counts the calls that met each one.
#pragma once

#include "stats/bounds.hpp"

namespace latmet::store {

// Counts one call. For a bound's first call it also queues a log line. That is safe under any lock,
// and the caller calls log::flush once it holds none.
[[gnu::cold]] void note_bound(stats::Bound bound);

void read_bounds(stats::Health &health);

// Resets the counts in a fork child.
void forget_bounds();

} // namespace latmet::store
