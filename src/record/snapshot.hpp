// Takes snapshots, while every other thread goes on recording.
#pragma once

#include "record/row.hpp"
#include "stats/snapshot.hpp"

namespace latmet::record {

// Both give false if there is no memory. The results last as long as the allocator's memory.
bool take_snapshot(stats::Snapshot &snapshot, Allocator allocator);
bool read_timer(Row &row, stats::Timer &timer, Allocator allocator);

} // namespace latmet::record
