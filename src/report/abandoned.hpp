// The last line of a call that will never end: its timer is started again, it is jumped out of, or
// its thread or its process exits. The call is not booked.
//
// Each function only posts, and returns whether it did. If so, the caller must call log::flush once
// it has closed the calls and holds no pointer to a node, since a logger may use timers.
#pragma once

#include "store/open_calls.hpp"

namespace latmet::report {

// A call gets the line if it had a stuck line, or is past a limit that it was given.
bool post_last_line(const store::CallView &call);

// For the thread that is about to close the call in `holder`, a Node, Watch or LatencyCell.
bool abandon(auto &holder, store::Thread &thread) {
    store::CallView call;
    return store::read_call(holder, thread, call) && post_last_line(call);
}

// For a thread that is exiting.
bool abandon_calls_of(store::Thread &thread);

// For a process that is exiting. This one flushes. If it runs twice, no call gets a second line.
void abandon_all_calls();

} // namespace latmet::report
