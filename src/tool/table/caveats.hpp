// What a reader must know before trusting a table, a sentence each, about the rows in `lines`.
#pragma once

#include "tool/table/arrange.hpp"

namespace latmet::tool {

using Caveats = std::vector<std::string>;

constexpr std::string_view history_caveat = "percentiles from history are within 7%";

// Why percentiles are worse than 1%. The table may be a comparison.
Caveats percentile_caveats(const Table &table, const std::vector<Line> &lines);

// Of a comparison: where the share of calls that fail has changed.
Caveats failure_caveats(const Table &table, const std::vector<Line> &lines);

// Of a comparison with several runs a side: where a verdict had too little to go by.
Caveats verdict_caveats(const Table &table, const std::vector<Line> &lines);

} // namespace latmet::tool
