// Words an event as a line of text. latmet(7) specifies the lines.
#pragma once

#include "format/output.hpp"
#include "log/queue.hpp"

namespace latmet::log {

// With its newline, a line is under PIPE_BUF, so a pipe takes it in one piece.
constexpr size_t max_line_size = 4000;

// `line` has room for max_line_size bytes. This calls localtime_r, so only the thread that holds
// the sink may call it.
void put_line(format::Output &line, PoppedEvent &event);

} // namespace latmet::log
