// What a reader must know before trusting a table.
#pragma once

#include "tool/table/arrange.hpp"

namespace latmet::tool {

// A sentence for each cause that makes the percentiles of some of these rows worse than 1%. The
// table may be a comparison.
std::vector<std::string> percentile_caveats(const Table &table, const std::vector<Line> &lines);

} // namespace latmet::tool
