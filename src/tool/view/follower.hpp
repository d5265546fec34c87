// Makes windows for runs that keep no history, by remembering their snapshots. A run's window is
// the difference between the last two of its snapshots that were read.
#pragma once

#include "tool/view/trend.hpp"

#include <map>

namespace latmet::tool {

class Follower {
public:
    // Takes the runs' current snapshots, and forgets any other run.
    void update(const std::vector<const Snapshot *> &runs);

    // Until a run has had two snapshots, its window goes back to its start.
    const Snapshot &window_of(const Snapshot &run) const;
    // The sum of the runs' windows. It leaves out a run that has stopped publishing while others go
    // on.
    Snapshot window() const;
    // Whether any run has had two snapshots yet.
    bool is_window() const;
    Snapshot totals() const;
    // The trend has a gap wherever update() was not called for a while.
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
