// Decodes, repairs and cuts UTF-8. Names and labels come from the host, and may hold any bytes.
#pragma once

#include "stats/basics.hpp"

namespace latmet::format {

struct Character {
    uint32_t code;
    Text bytes; // valid UTF-8
};

// Takes the first character off `text`, which is not empty. An invalid byte gives U+FFFD.
Character take_character(Text &text);

// Copies `text` to `buffer` as valid UTF-8. Text that does not fit is cut between characters.
Text clean(Text text, Slice<char> buffer);

// Like `clean`, for a C string. It reads little more of the string than can fit.
Text clean_terminated(const char *text, Slice<char> buffer);

// Like `clean`, but text that is cut ends in "...".
Text clean_marking_cut(Text text, Slice<char> buffer);

// The longest prefix of valid `text` that has at most `size` bytes and only whole characters.
Text cut(Text text, size_t size);

// The columns that a terminal gives to printable `text`, near enough to align a table.
size_t width_of(Text text);

} // namespace latmet::format
