#pragma once

#include "tool/top/canvas.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool::top {

// One row's figures, histogram, slowest items and open calls, in the canvas's remaining lines.
void draw_detail(Canvas &canvas, const ServiceView &view, const std::string &path);

} // namespace latmet::tool::top
