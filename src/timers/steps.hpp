// The steps of a scope's call are the timers that ended directly inside it, summed by name. Those
// of a span are its stages.
#pragma once

#include "stats/snapshot.hpp"
#include "store/stages.hpp"

namespace latmet::timers {

// Returns the largest steps of a scope that is still open, largest first. They are put in `steps`.
Slice<const stats::Step> list_steps(const store::Node &scope,
                                    stats::Step (&steps)[stats::max_listed_steps]);
// The same for a span of that row, whose last stage has ended.
Slice<const stats::Step> list_steps(const store::Row &span_row, const store::Stages &stages,
                                    stats::Step (&steps)[stats::max_listed_steps]);

} // namespace latmet::timers
