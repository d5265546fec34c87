// What --fail-if finds, for check and diff.
#pragma once

#include "tool/base/command.hpp"
#include "tool/table/arrange.hpp"

namespace latmet::tool {

Option fail_if_option(std::vector<std::string> &formulas, bool required);

struct Verdict {
    std::vector<Line> failed; // with whole paths
    std::vector<size_t> columns_used;
    std::string summary; // a line for each formula

    Status status() const { return failed.empty() ? success : check_failed; }
    // Whether a formula used one of these, also by way of a derived column.
    bool rests_on(const Table &table, std::initializer_list<std::string_view> names) const;
};

// Of the rows in `lines`. It is an Error if there are none, or if a formula
// has no data for any of them and no other fails: such a check could never fail. It warns of calls
// in `sum` that the formulas miss because they hang.
Verdict judge(const Table &table, const std::vector<Line> &lines,
              const std::vector<std::string> &formulas, const Snapshot &sum);

} // namespace latmet::tool
