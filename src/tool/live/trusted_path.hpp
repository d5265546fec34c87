#pragma once

#include <string>

namespace latmet::tool {

// Opens a directory, and gives its descriptor. It is an Error if the path leads through a link in a
// directory that another user can write, since that user would then choose where files go.
int open_trusted_directory(const std::string &path);

} // namespace latmet::tool
