// Chooses which rows of a table are shown, and in what order.
#pragma once

#include "tool/table/table.hpp"

namespace latmet::tool {

struct Arrangement {
    std::string sort = "total";       // a column (largest first), "path" or "first-seen"
    bool flat = false;                // list whole paths instead of a tree
    unsigned depth = 0;               // show only this many levels; 0 for all
    std::vector<std::string> filters; // globs; see `passes`
    bool reversed = false;            // rows with no data go last in either direction
};

// One row as it is shown.
struct Line {
    size_t row = 0;
    unsigned indent = 0;
    std::string_view label; // the row's path, without the path of the line that it is under
};

// In a tree, siblings are sorted, and a row with no data sorts by the first-ranked value below it.
// A flat list leaves out an untimed ancestor, unless none of the rows below that ancestor is shown.
std::vector<Line> arrange(const Table &table, const Arrangement &arrangement);

// Whether one of the globs matches the path or its last name. With no globs, every path passes.
bool passes(const std::vector<std::string> &filters, std::string_view path);

} // namespace latmet::tool
