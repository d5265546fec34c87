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
};

// Of the rows in `lines`. It is an Error if there are none, or if a formula
// has no data for any of them and no other fails: such a check could never fail.
Verdict judge(const Table &table, const std::vector<Line> &lines,
              const std::vector<std::string> &formulas);

} // namespace latmet::tool
