#pragma once

#include "tool/top/feed.hpp"

namespace latmet::tool::top {

// Its memory follows the number of runs: to go back, it reads the files again from their start.
std::unique_ptr<Feed> open_replay(const std::vector<std::string> &paths,
                                  const std::optional<Window> &since);

} // namespace latmet::tool::top
