// Finds runs by their process's argv[0], as after `exec -a worker-a ./d`. Release 0.1.0 took a
// daemon's default name from there, so scripts still use it as a target.
#pragma once

#include "tool/input/services.hpp"

namespace latmet::tool {

// Returns the live runs in these publish directories whose argv[0] has the file name `title`.
std::vector<ServiceAddress> runs_with_title(const std::vector<std::string> &directories,
                                            const std::string &title);

} // namespace latmet::tool
