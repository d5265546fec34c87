// Compares an old and a new set of runs, for `latmet diff`.
#pragma once

#include "tool/table/arrange.hpp"

namespace latmet::tool {

// Independent runs of one program. Each snapshot is the sum of one run's processes.
using Runs = std::vector<Snapshot>;

constexpr double usual_threshold = 0.25;

// With fewer runs a side than this, a gate often misses a row that is twice as slow.
constexpr size_t advised_runs = 5;

// Whether one error ratio is more than a percentage point above another.
inline bool fails_notably_more(double error_ratio, double other) {
    return exceeds(error_ratio, other + 0.01);
}

// The table has the rows of both sides, and the columns that latmet(1) lists for diff. Its counters
// are the new side's, averaged over its runs. A change counts as slower or faster only if it is
// over `threshold`, where 0.25 is 25%. Verdicts allow for the number of rows that `shown` chooses,
// since each row is one more chance of a false alarm.
Table compare(const Runs &old_runs, const Runs &new_runs, double threshold = usual_threshold,
              Arrangement shown = {});

} // namespace latmet::tool
