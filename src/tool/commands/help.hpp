// What --help prints, within 80 columns.
#pragma once

#include "tool/commands/command.hpp"

namespace latmet::tool {

std::string help_of(const std::vector<Command> &commands);
std::string help_of(const Command &command);

} // namespace latmet::tool
