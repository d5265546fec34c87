// The process's latest slow calls and its worst, for snapshots. See stats/call_ranks.hpp.
#pragma once

#include "stats/snapshot.hpp"

namespace latmet::store {

struct Row;

// A slow call, with the rows whose `labels` settings apply to it. Those may be turned off later, so
// the secrets are kept here, and hidden each time that the call is shown.
struct KeptSlowCall : stats::SlowCall {
    const Row *row = nullptr;
    const Row *enclosing_row = nullptr; // the scope whose label is `in`
    const Row *holder_label_row = nullptr;

    stats::SlowCall without_secrets() const;
};

// Copies the call, with the text that it points to.
void remember_slow_call(const KeptSlowCall &call);
// Returns false if there is no memory.
bool read_slow_calls(Slice<const stats::SlowCall> &calls, Allocator allocator);
// For a fork child.
void forget_slow_calls();

} // namespace latmet::store
