// The process's latest slow calls, for snapshots.
#pragma once

#include "store/label.hpp"
#include "store/looks.hpp"

namespace latmet::store {

struct Row;

// All that is known of one. It can be copied, since it points only at text that lasts.
struct SlowCall {
    stats::SlowCall figures; // without what the members below hold
    Label label;
    Label outer_label;
    // Whose `labels` settings apply, also if they change later.
    const Row *row = nullptr;
    const Row *outer_row = nullptr;
    stats::Step steps[stats::max_listed_steps];
    size_t step_count = 0;
    Waiting waiting;

    // It points into this.
    stats::SlowCall view() const;
};

void remember_slow_call(const SlowCall &call);
// Gives false if there is no memory.
bool read_slow_calls(Slice<const stats::SlowCall> &calls, Allocator allocator);
void forget_slow_calls();

} // namespace latmet::store
