// Numbers with units. When one of these parsers returns false, it has written to `problem` what is
// wrong and what to write instead.
#pragma once

#include "format/output.hpp"

namespace latmet::settings {

bool parse_duration(Text text, uint64_t &ns, format::Output &problem);
bool parse_size(Text text, uint64_t &bytes, format::Output &problem);
bool parse_count(Text text, uint64_t most, uint64_t &count, format::Output &problem);

// Writes the start of a user's text in quotes, for a message.
format::Output &put_excerpt(format::Output &out, Text text);

} // namespace latmet::settings
