// Windows for what keeps no history: each run's is between the last two snapshots that were read.
#pragma once

#include "tool/view/trend.hpp"

#include <map>

namespace latmet::tool {

class Follower {
public:
    // It forgets the runs that are not among these.
    void update(const std::vector<const Snapshot *> &runs);

    // Since the run began, until it has had two snapshots.
    const Snapshot &window_of(const Snapshot &run) const;
    // Of the runs together, but for those that have fallen silent while others go on.
    Snapshot window() const;
    bool is_window() const;
    Snapshot totals() const;
    // It has gaps where nothing was read.
    const Trend &trend() const { return trend_; }

private:
    struct Latest {
        Snapshot snapshot;
        Snapshot window;
    };

    std::map<std::string, Latest> runs_;
    Trend trend_;
};

} // namespace latmet::tool
