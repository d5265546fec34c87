// What top says of whole services: their alarms, their lines, and their processes.
#pragma once

#include "tool/top/canvas.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool::top {

// Whose window it is, and then the alarms and notices, in at most a third of a screen.
void draw_heading(Canvas &canvas, const Overview &overview);
// The same for one service, with nothing left out.
void draw_plain_heading(Canvas &canvas, const ServiceView &view);
// All the alarms and notices.
std::vector<CanvasLine> alarm_lines(const Overview &overview);

// Each draws its headings, and then the lines in the span.
void draw_services(Canvas &canvas, const std::vector<Summary> &services, Span span);
void draw_processes(Canvas &canvas, const std::vector<ProcessSummary> &processes, Span span);

} // namespace latmet::tool::top
