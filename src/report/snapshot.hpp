// Takes snapshots, while every other thread goes on recording.
#pragma once

#include "stats/snapshot.hpp"
#include "store/row.hpp"

namespace latmet::report {

// Both give false if there is no memory. The results last as long as the allocator's memory.
bool take_snapshot(stats::Snapshot &snapshot, Allocator allocator);
bool read_timer(store::Row &row, stats::Timer &timer, Allocator allocator);

} // namespace latmet::report
