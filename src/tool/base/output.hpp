#pragma once

#include <string>
#include <string_view>

namespace latmet::tool {

// All of it, or an Error that has `name`.
void write_bytes(int descriptor, std::string_view bytes, const std::string &name);

// To standard output.
void print(std::string_view text);

// What -o means. An empty path or "-" is standard output, a .gz name is compressed, and a regular
// file is replaced whole or not at all. A terminal gets control characters escaped.
void write_output(const std::string &path, std::string_view content);

// What goes into a file of that name: for .gz a whole gzip member, which may follow others.
std::string encoded_for(const std::string &path, std::string_view content);

} // namespace latmet::tool
