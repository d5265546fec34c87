#pragma once

#include "tool/table/rounding.hpp"
#include "tool/table/table.hpp"

namespace latmet::tool {

// Independent runs of one program, each the sum of its processes.
using Runs = std::vector<Snapshot>;

constexpr double usual_threshold = 0.25;

// Error ratios more than a point apart make two sides unlike.
inline bool fails_notably_more(double error_ratio, double other) {
    return exceeds(error_ratio, other + 0.01);
}

// The rows of both sides, with the columns that latmet(1) gives for diff. The counters are those of
// the new side, for an average run.
Table compare(const Runs &old_runs, const Runs &new_runs, double threshold = usual_threshold);

} // namespace latmet::tool
