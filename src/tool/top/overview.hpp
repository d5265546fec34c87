// The parts of top's main screen.
#pragma once

#include "tool/top/canvas.hpp"
#include "tool/top/feed.hpp"
#include "tool/top/trends.hpp"

namespace latmet::tool::top {

// From left to right.
const std::vector<std::string> &sortable_columns();

// Whose window it is, the overdue calls and the notices.
void draw_heading(Canvas &canvas, const Frame &frame);

// The columns' headings, and then one for each of `lines`. `cursor` is one of those, or no_index.
std::vector<CanvasLine> table_lines(const Frame &frame, const Trends &trends,
                                    const std::vector<Line> &lines, const std::string &sort,
                                    size_t cursor, size_t width);

} // namespace latmet::tool::top
