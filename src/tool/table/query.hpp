// Builds a table with the columns that --derive, --across and --by-source add to the standard ones.
// A source is one process or service among those that were added up.
#pragma once

#include "tool/table/table.hpp"

namespace latmet::tool {

struct Query {
    std::vector<std::string> derive; // NAME=FORMULA
    std::vector<std::string> across; // columns to give statistics of, over the sources
    bool absent_is_zero = false;     // a source with no value counts as 0, and is not skipped
    bool by_source = false;          // show each source's value of across[0], or of "total"
};

struct Answer {
    Table table;
    size_t first_added = 0;  // the index of the first column that the query added
    size_t first_source = 0; // the index of the first --by-source column; they come last
};

// `sum` is the sum of `sources`.
Answer answer(const Query &query, const Snapshot &sum, const std::vector<Snapshot> &sources);

} // namespace latmet::tool
