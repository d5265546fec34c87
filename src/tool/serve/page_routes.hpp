// The routes of the live page.
#pragma once

#include "tool/page/history.hpp"
#include "tool/serve/reply.hpp"
#include "tool/watch/watch.hpp"

#include <mutex>
#include <optional>

namespace latmet::tool {

// Each request reads the published snapshots afresh. It is thread-safe.
class PageRoutes {
public:
    explicit PageRoutes(std::vector<std::string> targets) : targets_(std::move(targets)) {}

    // Gives nothing for a path that is not one of these.
    std::optional<Reply> answer(const Request &request);

private:
    // It has a view for each daemon's name. Its plots over time are of the windows between
    // requests.
    std::string page();

    const std::vector<std::string> targets_;
    std::mutex mutex_;
    Windows windows_;
    std::map<std::string, History> histories_; // by name
};

} // namespace latmet::tool
