#pragma once

#include <string>
#include <string_view>

namespace latmet::tool {

// Writes all the bytes, or throws an Error that calls the destination `name`.
void write_bytes(int descriptor, std::string_view bytes, const std::string &name);

// Writes to standard output.
void print(std::string_view text);

// Implements -o. An empty path or "-" is standard output, a .gz name is compressed, and a regular
// file is replaced whole or not at all. A terminal gets control characters escaped.
void write_output(const std::string &path, std::string_view content);

// The bytes to store at `path`. For a .gz name they are a whole gzip member, so they can be
// appended to a file that has others.
std::string encoded_for(const std::string &path, std::string_view content);

} // namespace latmet::tool
