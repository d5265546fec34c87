// The routes that Prometheus scrapes.
#pragma once

#include "tool/serve/reply.hpp"

#include <mutex>
#include <optional>
#include <vector>

namespace latmet::tool {

// Each scrape reads the published files afresh, and nothing is kept. It is thread-safe.
class MetricsRoutes {
public:
    explicit MetricsRoutes(std::vector<std::string> targets) : targets_(std::move(targets)) {}

    // Gives nothing for a path that is not one of these.
    std::optional<Reply> answer(const Request &request);

private:
    const std::vector<std::string> targets_;
    // So that memory does not grow with the number of scrapers.
    std::timed_mutex one_at_a_time_;
};

} // namespace latmet::tool
