// Lines on their way to the sink. Every line passes through here, so posting never waits for it.
#pragma once

#include "format/output.hpp"

namespace latmet::log {

constexpr size_t max_line_size = 4000; // a pipe takes it in one piece

struct LineHeader {
    int priority = 0;
    // Where HH:MM:SS.mmm belongs, or 0. Only the sink's holder may work out a local time.
    uint16_t began_offset = 0;
    uint16_t size = 0;
    // How many times over it was caused by the writing of another line.
    uint32_t echo = 0;
    uint64_t began_wall_ns = 0;
};

struct QueuedLine {
    LineHeader header;
    char text[max_line_size + 1]; // with room for a terminator
};

// Gives false if the queue is full.
bool push(LineHeader header, Text text);
bool pop(QueuedLine &line);

size_t queued_lines();
// Half of the queue is kept for lines that cannot be put off.
bool has_spare_room();

// In a fork child: the lines are the parent's to write.
void forget_queued_lines();

} // namespace latmet::log
