// What the call tree knows of a slow call: its steps, and the scopes round it.
#pragma once

#include "timers/call.hpp"

namespace latmet::timers {

// Of a scope that is still open. Gives the largest.
Slice<const stats::Step> list_steps(const store::Node &scope,
                                    stats::Step (&steps)[stats::max_listed_steps]);

// For a call that has closed. Fills in its id, its parent's, and the label of a scope round it.
void place_among_open_scopes(store::Thread *thread, const Timing &timing, Particulars &particulars);

} // namespace latmet::timers
