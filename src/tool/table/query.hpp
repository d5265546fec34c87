// The columns that a user adds to the standard ones.
#pragma once

#include "tool/table/table.hpp"

namespace latmet::tool {

struct Query {
    std::vector<std::string> derive; // NAME=FORMULA
    std::vector<std::string> across; // columns
    bool absent_is_zero = false;
    bool by_source = false; // of the first column in `across`, or of total
};

struct Answer {
    Table table;
    size_t first_added = 0;  // the columns from here on are the query's
    size_t first_source = 0; // and from here on, one for each source
};

// `sum` is that of the sources.
Answer answer(const Query &query, const Snapshot &sum, const std::vector<Snapshot> &sources);

} // namespace latmet::tool
