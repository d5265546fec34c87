// Words an event as a line, of text or of JSON. latmet(7) specifies the lines.
#pragma once

#include "format/output.hpp"
#include "log/queue.hpp"
#include "settings/keys.hpp"

namespace latmet::log {

// With its newline, a line is under PIPE_BUF, so a pipe takes it in one piece.
constexpr size_t max_line_size = 4000;

// Who writes a line. Only JSON says so, since syslog does it for text.
struct Writer {
    Text name;
    uint64_t pid = 0;
};

// `out` is empty, and the line is made to fit its room. This calls localtime_r, so only the thread
// that holds the sink may call it.
void put_line(format::Output &out, PoppedEvent &event, settings::Wording wording,
              const Writer &writer);

} // namespace latmet::log
