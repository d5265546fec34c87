#pragma once

#include "tool/base/command.hpp"

namespace latmet::tool {

// In the order of --help.
std::vector<Command> all_commands();

// The whole program, but for the name that it was run by. Gives the exit status.
int run_command_line(const std::vector<std::string> &arguments);

} // namespace latmet::tool
