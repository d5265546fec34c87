#pragma once

#include "format/output.hpp"

namespace latmet::log {

constexpr Text cut_mark = "...";

// All three escape control characters. The last two also escape quotes and backslashes, and the
// caller writes the quotes round them.
enum class Escapes : uint8_t { bare, quoted, json };

// Users' text in a line. It is escaped, and then cut to at most `most` bytes, so that the pairs
// after it always fit. Text that was cut ends in "...".
struct Excerpt {
    Text text;
    size_t most;
    Escapes escapes = Escapes::bare;
    char separator = 0; // one more character to escape, but not in JSON

    // No fewer than the bytes that it takes in a line.
    size_t size() const { return lesser(escaped_size(), most); }
    // Stops counting soon after `most`.
    size_t escaped_size() const;
};

format::Output &operator<<(format::Output &out, const Excerpt &excerpt);

} // namespace latmet::log
