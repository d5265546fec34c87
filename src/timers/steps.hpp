// The steps of a scope's call are the timers that ended directly inside it, summed by name. Those
// of a span are its stages.
//
// A classic or latency timer can have other steps of the same scope inside it. Its own step leaves
// those out, so that no time is in two steps.
#pragma once

#include "stats/snapshot.hpp"
#include "store/stages.hpp"
#include "store/thread.hpp"

namespace latmet::timers {

// The step of a timer in `row` that has just ended in the thread's innermost scope.
uint64_t step_ns_of_timer(const store::Thread &thread, store::Row &row, uint64_t start_ns,
                          uint64_t ns);

// Returns the largest steps of a scope that is still open, largest first. They are put in `steps`.
Slice<const stats::Step> list_steps(const store::Node &scope,
                                    stats::Step (&steps)[stats::max_listed_steps]);
// The same for a span of that row, whose last stage has ended.
Slice<const stats::Step> list_steps(const store::Row &span_row, const store::Stages &stages,
                                    stats::Step (&steps)[stats::max_listed_steps]);

} // namespace latmet::timers
