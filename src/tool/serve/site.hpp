// What the server answers with.
#pragma once

#include "tool/page/history.hpp"
#include "tool/watch/watch.hpp"

#include <mutex>

namespace latmet::tool {

// Each request reads the published snapshots afresh. It is thread-safe.
class Site {
public:
    explicit Site(std::vector<std::string> targets) : targets_(std::move(targets)) {}

    // Of the processes that exist.
    std::string metrics() const;
    // It has a view for each daemon's name. Its plots over time are of the windows between
    // requests.
    std::string page();

private:
    FoundRuns read() const;

    const std::vector<std::string> targets_;
    std::mutex mutex_;
    Windows windows_;
    std::map<std::string, History> histories_; // by name
};

} // namespace latmet::tool
