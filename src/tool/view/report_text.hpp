// The parts of a text report that come before and after its table.
#pragma once

#include "tool/table/write.hpp"
#include "tool/view/alarms.hpp"

namespace latmet::tool {

// Says whose calls these are, and over what time.
std::string report_heading(const Snapshot &sum, bool is_window, const Screen &screen);

// Alarms are shown whatever the filters are.
std::string report_alarms(const std::vector<Alarm> &alarms, const Screen &screen);

std::string report_notices(const std::vector<Wording> &notices, const Screen &screen);

// A legend for the --by-source columns, which begin at `first_column`.
std::string source_key(const Table &table, size_t first_column,
                       const std::vector<Snapshot> &sources, const Screen &screen);

// Open calls, slowest labels, slow calls, counters and health, for the paths that pass the filters.
std::string report_details(const Snapshot &sum, const std::vector<std::string> &filters,
                           const Screen &screen);

} // namespace latmet::tool
