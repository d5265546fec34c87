// Where top's figures come from: running daemons, or recordings.
#pragma once

#include "tool/table/table.hpp"

namespace latmet::tool::top {

struct Frame {
    Snapshot window;   // each run's latest, added up
    Snapshot lifetime; // the same runs since they began
    Table table;       // of the window
    bool is_new = false;
    std::vector<std::string> notices;

    bool is_window = false; // not until some run has had two snapshots
};

class Feed {
public:
    virtual ~Feed() = default;

    // Nothing once a recording has ended.
    virtual std::optional<Frame> next() = 0;
    virtual bool is_replay() const = 0;
};

// No target stands for every daemon. One that is not there is an Error.
std::unique_ptr<Feed> open_feed(const std::vector<std::string> &targets);

} // namespace latmet::tool::top
