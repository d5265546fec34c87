// Whether a target is a file or daemons, and what to say when it is neither.
#pragma once

#include <string>
#include <vector>

namespace latmet::tool {

// Whether a target is standard input or a file, and not a pid, a name or a directory.
bool is_file_target(const std::string &target);

// For commands that need a daemon: a file is an Error.
void refuse_file_target(const std::string &target);

// Throws the Error that the problems, or finding nothing, call for. It may only warn.
void refuse_problems(const std::string &target, const std::vector<std::string> &problems,
                     bool found_nothing);

} // namespace latmet::tool
