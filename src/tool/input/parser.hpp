// One JSON object to one snapshot.
#pragma once

#include "tool/model/snapshot.hpp"

#include <optional>
#include <string_view>

namespace latmet::tool {

// The parser reads, and ignores, up to this many bytes past the end of its text.
constexpr size_t parser_padding = 128;

struct ParseFault {
    size_t offset;
    std::string cause;
};

// Replaces all of `snapshot`, and reuses its memory.
std::optional<ParseFault> parse_snapshot(std::string_view text, Snapshot &snapshot);

} // namespace latmet::tool
