// The notes under a table that say when its figures deserve less trust. Each function considers
// only the rows in `lines`, and returns one sentence for each kind of doubt.
#pragma once

#include "tool/table/arrange.hpp"

namespace latmet::tool {

using Caveats = std::vector<std::string>;

constexpr std::string_view history_caveat = "percentiles from history are within 7%";

// Says which percentiles may be more than 1% out, and why. The table may be a comparison.
Caveats percentile_caveats(const Table &table, const std::vector<Line> &lines);

// For a comparison: names the rows in which the proportion of failed calls has changed.
Caveats failure_caveats(const Table &table, const std::vector<Line> &lines);

// For a comparison of several runs a side: names the rows with too few runs or calls for a verdict,
// and those that are unsure though their own interval makes them look slower.
Caveats verdict_caveats(const Table &table, const std::vector<Line> &lines, double threshold);

} // namespace latmet::tool
