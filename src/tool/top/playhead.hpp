// A place in recordings that are read side by side, a frame at a time.
#pragma once

#include "tool/view/trend.hpp"

#include <map>
#include <memory>

namespace latmet::tool::top {

class Playhead {
public:
    struct Run {
        Snapshot snapshot;
        Snapshot window; // since its last snapshot, or since it began
    };

    struct Service {
        std::map<std::string, Run> runs;   // every one so far
        std::vector<const Run *> in_frame; // those of the last frame that had any
        Trend trend;
    };

    // At the first frame.
    explicit Playhead(const std::vector<std::string> &paths);
    ~Playhead();

    // Gives false at the end.
    bool step();
    // Through the frames that begin by then.
    void step_to(int64_t time_ms);

    // The times of the frame's first and last snapshots.
    int64_t first_ms() const { return first_ms_; }
    int64_t last_ms() const { return last_ms_; }
    const std::map<std::string, Service> &services() const { return services_; }
    std::vector<std::string> notices() const;

    // A pipe cannot.
    static bool can_read_again(const std::vector<std::string> &paths);

private:
    class Recording;

    Recording *earliest() const;

    std::vector<std::unique_ptr<Recording>> recordings_;
    std::map<std::string, Service> services_; // by name
    int64_t first_ms_ = 0;
    int64_t last_ms_ = 0;
};

} // namespace latmet::tool::top
