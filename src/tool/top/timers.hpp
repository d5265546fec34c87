// The table of a service's timers.
#pragma once

#include "tool/top/canvas.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool::top {

// From left to right, with "path" first. Failures and rough percentiles add theirs.
std::vector<std::string> sortable_columns(const ServiceView &view);

// The headings, and then the lines in the span.
void draw_timers(Canvas &canvas, const ServiceView &view, const std::vector<Line> &lines,
                 const std::string &sort, Span span);

} // namespace latmet::tool::top
