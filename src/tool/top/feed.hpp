// Where top's figures come from: running daemons, or recordings.
#pragma once

#include "tool/view/overview.hpp"

namespace latmet::tool::top {

class Feed {
public:
    virtual ~Feed() = default;

    virtual Overview read(const Focus &focus) = 0;

    // The other methods matter only for a replay, which starts at its first frame.
    virtual bool is_replay() const { return false; }
    // Moves to the next frame. Returns false at the end.
    virtual bool advance() { return true; }
    // Moves forwards or backwards, by at least one frame.
    virtual void seek(int64_t /*by_ms*/) {}
};

// Replays recordings from `since`, or from their start. Its memory grows with the number of runs
// and not with the recordings' length: to go back, it reads the files again.
std::unique_ptr<Feed> open_replay(const std::vector<std::string> &paths,
                                  const std::optional<Window> &since);

} // namespace latmet::tool::top
