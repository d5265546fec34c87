// Counts the calls that meet each bound, and tells of the first.
#pragma once

#include "stats/bounds.hpp"

namespace latmet::store {

// It only posts, so it is safe under any lock. The caller flushes.
[[gnu::cold]] void note_bound(stats::Bound bound);

void read_bounds(stats::Health &health);

// In a fork child.
void forget_bounds();

} // namespace latmet::store
