// Writes a table as text, CSV or JSON.
#pragma once

#include "tool/base/terminal.hpp"
#include "tool/table/arrange.hpp"

namespace latmet::tool {

// The lines and columns to write, in order.
struct Layout {
    std::vector<Line> lines;
    std::vector<size_t> columns;
    // The columns that may be dropped on a narrow screen, the least important first.
    std::vector<size_t> expendable;
};

// To fit a narrow screen, the text first drops expendable columns and then shortens names. If that
// is not enough, the remaining columns continue in another block below.
std::string table_as_text(const Table &table, const Layout &layout, const Screen &screen);
std::string table_as_csv(const Table &table, const Layout &layout);
std::string table_as_json(const Table &table, const Layout &layout);

// A value for people to read: "1.25 ms", "12.5%", or "-" for no data.
std::string readable(const Cell &cell, Unit unit);
std::string readable_duration(uint64_t ns);
// The text, after as many spaces as make it `width` columns wide.
std::string right_aligned(const std::string &text, size_t width);

} // namespace latmet::tool
