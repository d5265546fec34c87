// Where top's figures come from: running daemons, or recordings.
#pragma once

#include "tool/view/overview.hpp"

namespace latmet::tool::top {

class Feed {
public:
    virtual ~Feed() = default;

    virtual Overview read(const Focus &focus) = 0;

    // The rest is for a replay, which starts at its first frame.
    virtual bool is_replay() const { return false; }
    // To the next frame. Gives false at the end.
    virtual bool advance() { return true; }
    // By at least one frame, forwards or backwards.
    virtual void seek(int64_t /*by_ms*/) {}
};

// No target stands for every daemon. One that is not there is an Error. A replay starts at `since`.
std::unique_ptr<Feed> open_feed(const std::vector<std::string> &targets,
                                const std::optional<Window> &since);

} // namespace latmet::tool::top
