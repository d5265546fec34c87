// A table as text, CSV or JSON.
#pragma once

#include "tool/base/terminal.hpp"
#include "tool/table/arrange.hpp"

namespace latmet::tool {

struct Layout {
    std::vector<Line> lines;
    std::vector<size_t> columns;
    // Those of the columns that a narrow screen may do without, the least missed first.
    std::vector<size_t> expendable;
};

// On a narrow screen it drops expendable columns, then shortens names, and then continues with the
// remaining columns below.
std::string table_as_text(const Table &table, const Layout &layout, const Screen &screen);
std::string table_as_csv(const Table &table, const Layout &layout);
std::string table_as_json(const Table &table, const Layout &layout);

// For people: "1.25 ms", "12.5%", and "-" for no data.
std::string readable(const Cell &cell, Unit unit);
std::string readable_duration(uint64_t ns);

} // namespace latmet::tool
