// Which rows are shown, and in what order.
#pragma once

#include "tool/table/table.hpp"

namespace latmet::tool {

struct Arrangement {
    std::string sort = "total"; // a column, descending with no data last; "path"; "first-seen"
    bool flat = false;
    unsigned depth = 0;               // the most levels; 0 for all
    std::vector<std::string> filters; // globs, of which one must match the path or the name
    bool reversed = false;            // no data still goes last
};

struct Line {
    size_t row = 0;
    unsigned indent = 0;
    std::string_view label; // the path, less that of the line that it is under
};

// A tree sorts among siblings, where a row with no data takes the foremost value below it. A flat
// list leaves out the ancestors that were never timed, unless they stand for rows that are hidden.
std::vector<Line> arrange(const Table &table, const Arrangement &arrangement);

// Whether the filters let a path through. No filter lets all through.
bool passes(const std::vector<std::string> &filters, std::string_view path);

} // namespace latmet::tool
