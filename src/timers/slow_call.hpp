// What a slow call adds to an ordinary one: its line, and its place among the latest slow calls.
#pragma once

#include "store/slow_calls.hpp"
#include "timers/call.hpp"

namespace latmet::timers {

// What could be learnt of why a call was slow.
struct Findings {
    store::SlowCall call;
    bool has_thread = false;  // it ran on one, as a span or a recorded duration need not
    bool was_awaited = false; // another thread was seen to wait for its lock
};

// It may make system calls, so hold no lock.
Findings look_into_slow_call(const store::Row &row, const Timing &timing,
                             const Particulars &particulars);

// With the row's lock held. It only posts.
void book_slow_call(store::Row &row, const Timing &timing, const Particulars &particulars,
                    const Findings &findings);

} // namespace latmet::timers
