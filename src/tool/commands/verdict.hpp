// Applies the --fail-if formulas of check and diff to a table.
#pragma once

#include "tool/base/command.hpp"
#include "tool/table/arrange.hpp"

namespace latmet::tool {

Option fail_if_option(std::vector<std::string> &formulas, bool required);

struct Verdict {
    std::vector<Line> failed; // the rows for which a formula holds, labelled with whole paths
    std::vector<size_t> columns_used;
    std::string summary; // a line for each formula

    Status status() const { return failed.empty() ? success : check_failed; }
    // Whether a formula used one of these columns, directly or through a derived column.
    bool uses_any(const Table &table, std::initializer_list<std::string_view> names) const;
};

// Judges the rows in `lines`. A check that could never fail throws an Error: when there are no
// rows, or when no row fails and some formula has no data for any row. Formulas see only finished
// calls, so this also warns of calls in `sum` that seem to hang.
Verdict judge(const Table &table, const std::vector<Line> &lines,
              const std::vector<std::string> &formulas, const Snapshot &sum);

} // namespace latmet::tool
