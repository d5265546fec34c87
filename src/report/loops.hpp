// Explains a span with `loop=on` by what its thread did meanwhile. A span that has a blocker names
// it, and only one that has none can get the thread's wait.
#pragma once

#include "store/blockers.hpp"
#include "store/slow_calls.hpp"

namespace latmet::report {

// The text of the keys that these two add comes from `allocator`.
void explain_open_loop_span(const store::CallView &span, stats::OpenCall &described,
                            Allocator allocator);

// For a slow span or stage that has just ended, and whose span began on `thread`. A blocker that is
// still open gets a line now, if it has had none, so that it comes before its victim. The caller
// holds no lock, and flushes later.
void explain_ended_loop_span(uint32_t thread, store::Stretch time, store::KeptSlowCall &facts,
                             Allocator allocator);

// The span's blocker, if that is still open and has had no line. Otherwise its `row` is null.
store::CallView unlogged_blocker_of(uint32_t thread, store::Stretch time);

} // namespace latmet::report
