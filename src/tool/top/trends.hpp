#pragma once

#include "tool/table/table.hpp"

#include <deque>

namespace latmet::tool::top {

// Each row's p99 in the latest windows.
class Trends {
public:
    static constexpr size_t longest = 60;

    void add(const Table &window);

    // Of exactly `width` columns, with the newest on the right. The bars go from 0 to the highest
    // shown, and a window with no call is blank.
    std::string sparkline(std::string_view path, size_t width) const;

private:
    std::map<std::string, std::deque<double>, std::less<>> rows_;
};

} // namespace latmet::tool::top
