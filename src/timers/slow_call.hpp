// Books a call that took longer than its limit: finds out why, keeps it for snapshots, and logs it.
#pragma once

#include "timers/call.hpp"

namespace latmet::timers {

// The caller has not yet added the call to the row's statistics, and holds no lock. This only posts
// the line, so the caller flushes the log.
void book_slow_call(store::Row &row, store::Node *node, FinishedCall &call);

// Returns an `id` that no other slow call has.
uint64_t new_call_id();

} // namespace latmet::timers
