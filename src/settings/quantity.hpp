// Numbers with units. Each parser that gives false has told `problem` why, and what to write.
#pragma once

#include "format/output.hpp"

namespace latmet::settings {

bool parse_duration(Text text, uint64_t &ns, format::Output &problem);
bool parse_size(Text text, uint64_t &bytes, format::Output &problem);
bool parse_count(Text text, uint64_t most, uint64_t &count, format::Output &problem);

// The start of a user's text, quoted, for a message.
format::Output &put_excerpt(format::Output &out, Text text);

} // namespace latmet::settings
