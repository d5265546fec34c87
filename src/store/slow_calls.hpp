// The process's latest slow calls, for snapshots.
#pragma once

#include "stats/snapshot.hpp"
#include "store/label.hpp"

namespace latmet::store {

struct Row;

struct SlowCall {
    const Row *row = nullptr;
    uint32_t thread = 0;
    uint64_t ns = 0;
    uint64_t began_wall_ns = 0;
    Label label;
};

void remember_slow_call(const SlowCall &call);
// Gives false if there is no memory.
bool read_slow_calls(Slice<const stats::SlowCall> &calls, Allocator allocator);
void forget_slow_calls();

} // namespace latmet::store
