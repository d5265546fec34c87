// Finds processes that want to publish and have never been able to, so that no file tells of them.
#pragma once

#include "tool/input/runs.hpp"

namespace latmet::tool {

// Each is mute, and has its source and no figures. Targets are as for find_services.
std::vector<Run> find_unpublished_runs(const std::vector<std::string> &targets);

} // namespace latmet::tool
