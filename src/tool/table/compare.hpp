#pragma once

#include "tool/table/table.hpp"

namespace latmet::tool {

// The rows of both sides. Each standard column is there as old_*, new_* and *_change. `regression`
// is the largest change of mean, p50 and p99, and `status` marks added and removed rows. The
// counters are those of the new side.
Table compare(const Snapshot &old_side, const Snapshot &new_side);

} // namespace latmet::tool
