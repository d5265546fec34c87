// A position in one or more recordings, which are read side by side in the order of time. It moves
// a frame at a time. A frame is one round of snapshots, with at most one from each run.
#pragma once

#include "tool/view/trend.hpp"

#include <map>
#include <memory>
#include <set>

namespace latmet::tool::top {

class Playhead {
public:
    struct Run {
        Snapshot snapshot;
        Snapshot window; // since the run's previous snapshot, or else since its start
    };

    struct Service {
        std::map<std::string, Run> runs;   // every run seen so far, by key
        std::vector<const Run *> in_frame; // the runs of the service's latest frame
        Trend trend;
    };

    // Starts at the first frame.
    explicit Playhead(const std::vector<std::string> &paths);
    ~Playhead();

    // Moves to the next frame. Returns false at the end.
    bool step();
    // Moves to the last frame that begins at or before that time.
    void step_to(int64_t time_ms);

    // The times of the frame's first and last snapshots.
    int64_t first_ms() const { return first_ms_; }
    int64_t last_ms() const { return last_ms_; }
    const std::map<std::string, Service> &services() const { return services_; }
    std::vector<std::string> notices() const;

    // False if any of them is a pipe.
    static bool can_read_again(const std::vector<std::string> &paths);

private:
    struct Recording;

    // The recording whose next snapshot is the earliest; null if all have ended.
    Recording *earliest() const;
    void advance_earliest();

    std::vector<std::unique_ptr<Recording>> recordings_;
    // For each recording that has not ended: the time of its next snapshot, and its index.
    std::set<std::pair<int64_t, size_t>> waiting_;
    std::map<std::string, Service> services_; // by name
    int64_t first_ms_ = 0;
    int64_t last_ms_ = 0;
};

} // namespace latmet::tool::top
