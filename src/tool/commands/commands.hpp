// The list of commands, their help, and the parsing of the command line.
#pragma once

#include "tool/base/command.hpp"

namespace latmet::tool {

// In the order in which --help lists them.
std::vector<Command> all_commands();

// The text of --help. CLI11's own layout differs between its releases, and the shell completion
// parses this text, so it is written by hand.
std::string help_for(const std::vector<Command> &commands);
std::string help_for(const Command &command);

// Runs the whole program, and returns its exit status. The arguments do not include argv[0].
int run_command_line(const std::vector<std::string> &arguments);

} // namespace latmet::tool
