// What --help prints. Completion reads it, and CLI11's own layout differs between its releases.
#pragma once

#include "tool/base/command.hpp"

namespace latmet::tool {

std::string help_for(const std::vector<Command> &commands);
std::string help_for(const Command &command);

} // namespace latmet::tool
