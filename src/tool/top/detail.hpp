#pragma once

#include "tool/top/canvas.hpp"
#include "tool/top/feed.hpp"

namespace latmet::tool::top {

// One row's figures, histogram, slowest items and open calls, in the canvas's remaining lines.
void draw_detail(Canvas &canvas, const Frame &frame, const std::string &path);

// "12.0 s  request "item" on thread 815"
std::string describe(const OpenCall &call);

} // namespace latmet::tool::top
