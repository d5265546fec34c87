#pragma once

#include "tool/model/snapshot.hpp"

namespace latmet::tool {

// Counts the open calls in the rows that pass the filters. A span's current stage is open in its
// own row too, and is not counted again.
stats::Sum count_open_calls(const Snapshot &snapshot, const std::vector<std::string> &filters = {});

} // namespace latmet::tool
