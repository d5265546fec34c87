// Reads the services that publish, again and again, for top and the page.
#pragma once

#include "tool/view/follower.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool {

struct NamedRuns;

class Survey {
public:
    // No target stands for every daemon.
    explicit Survey(std::vector<std::string> targets) : targets_(std::move(targets)) {}

    // One with nothing published is an Error.
    void require_every_target() const;

    // It holds the figures of one service at a time, and those of the one in view.
    Overview read(const Focus &focus);

private:
    struct Known {
        Summary summary;
        int64_t published_ms = 0;
        int64_t seen_ms = 0;
        bool is_found = false; // by the latest reading
        Follower outermost;    // of each run's outermost calls alone
        // Of all its rows, while someone looks at it.
        Follower rows;
        int64_t viewed_ms = 0;
    };

    void take(NamedRuns &service, const Focus &focus, Overview &overview);
    void take_vanished(Known &known, const Focus &focus, Overview &overview);

    std::vector<std::string> targets_;
    std::map<std::string, Known> known_;
};

// For one reading of some targets, as by report: which of them are not live, and the incidents in
// the snapshots that were loaded from them.
std::vector<Alarm> alarms_of(const std::vector<std::string> &targets,
                             const std::vector<Snapshot> &sources);

} // namespace latmet::tool
