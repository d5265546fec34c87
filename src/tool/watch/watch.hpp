// Following runs from one snapshot to the next, for top and serve.
#pragma once

#include "tool/input/runs.hpp"

#include <map>

namespace latmet::tool {

// What the targets mean at this moment, each run once. No target stands for every daemon.
FoundRuns current_runs(const std::vector<std::string> &targets);

// What a reader must be told of a run that is not live.
std::string describe_silence(const Run &run);

// Each run's latest window.
class Windows {
public:
    struct Latest {
        Snapshot snapshot;
        Snapshot window; // since the run began, until it has had two snapshots
        bool is_new = false;
    };

    const Latest &update(const Snapshot &snapshot);
    void forget_all_but(const std::vector<Run> &runs);

private:
    std::map<std::string, Latest> runs_;
};

} // namespace latmet::tool
