// Draws the parts of top's screens on a canvas. A function that takes a Span draws a line of
// headings, and then the items in that span.
#pragma once

#include "tool/top/canvas.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool::top {

// The service and window that are shown, and as many alarms and notices as fit a third of a screen.
void draw_heading(Canvas &canvas, const Overview &overview);
// The same for a pipe, with all the alarms and notices of one service.
void draw_plain_heading(Canvas &canvas, const ServiceView &view);
// Every alarm and notice, for the screen of alarms.
std::vector<CanvasLine> alarm_lines(const Overview &overview);

void draw_services(Canvas &canvas, const std::vector<Summary> &services, Span span);
void draw_processes(Canvas &canvas, const std::vector<ProcessSummary> &processes, Span span);
void draw_timers(Canvas &canvas, const ServiceView &view, const std::vector<Line> &lines,
                 const std::string &sort, Span span);
// Whether draw_timers() adds a line that marks incidents under the trends.
bool shows_marks(const Canvas &canvas, const ServiceView &view);
// The columns of draw_timers() from left to right, beginning with "path". There are more of them if
// calls have failed or percentiles are rough.
std::vector<std::string> sortable_columns(const ServiceView &view);

// One row's figures, histogram, slowest labels and open calls, in the canvas's remaining lines.
void draw_detail(Canvas &canvas, const ServiceView &view, const std::string &path);

} // namespace latmet::tool::top
