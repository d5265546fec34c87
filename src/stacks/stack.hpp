#pragma once

#include "format/output.hpp"

namespace latmet::stacks {

constexpr size_t max_frames = 16;

// A function, or for code with no symbol a file and an address in that file.
struct Frame {
    uint32_t name = 0;   // see stacks/names.hpp
    uint32_t offset = 0; // 0 for a function

    bool operator==(const Frame &) const = default;
};

// The functions that a thread was in, innermost first. It is a plain value, which any thread or
// fork child may copy, compare and write out for the life of the process.
struct Stack {
    Frame frames[max_frames] = {};
    uint8_t frame_count = 0;
    bool is_cut = false; // there are callers beyond these

    bool operator==(const Stack &) const = default;
    bool empty() const { return frame_count == 0; }

    // For a list. The items are the frames, and then "..." if the stack is cut.
    size_t item_count() const { return frame_count + (is_cut ? 1U : 0U); }
    // Valid UTF-8 of at most max_item_size bytes, not escaped.
    void put_item(format::Output &out, size_t index) const;
    static constexpr size_t max_item_size = 255;

    // The items, joined by " < ". Outer frames that do not fit in `room` bytes give way to "...".
    void put_joined(format::Output &out, size_t room) const;
};

} // namespace latmet::stacks
