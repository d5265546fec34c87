// The routes that Prometheus scrapes.
#pragma once

#include "tool/serve/reply.hpp"

#include <optional>
#include <vector>

namespace latmet::tool {

// It reads the published files afresh, and keeps nothing. Another path gives nothing.
std::optional<Reply> answer_scrape(const Request &request, const std::vector<std::string> &targets);

} // namespace latmet::tool
