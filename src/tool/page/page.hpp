// The HTML page: web/ with the figures inside it. web/data.d.ts describes them.
#pragma once

#include "tool/input/load.hpp"
#include "tool/page/history.hpp"

namespace latmet::tool {

// The page shows one at a time.
struct PageView {
    Snapshot sum;
    bool is_window = false;
    std::vector<History::Interval> history;
    std::vector<std::string> notices;
};

struct Page {
    std::vector<PageView> views;
    std::vector<std::string> problems;
    uint64_t refresh_ms = 0; // 0 for never
};

std::string to_html(const Page &page);

// With plots over time where the targets are recordings.
Page load_page(const std::vector<std::string> &targets, const Range &range);

} // namespace latmet::tool
