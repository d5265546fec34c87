// The names of functions and files that stacks refer to by number. They are kept for good, so that
// a Stack can be a plain value. Only the unwinder adds names, and any thread may read them.
#pragma once

#include "stats/basics.hpp"

namespace latmet::stacks {

enum class NameKind { function, file };

// Returns the same number for the same text, or 0 if there is no room. Functions are refused first,
// since their frames can still be given by file and offset.
uint32_t keep_name(Text text, NameKind kind);

Text name_numbered(uint32_t number);

} // namespace latmet::stacks
