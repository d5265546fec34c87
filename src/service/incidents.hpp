// Incident files, which keep what a run was doing in a stall or at a crash after the run has gone.
// Each holds one run's open calls and deadlocks at one time. docs/services.md has the protocol.
#pragma once

#include "service/history.hpp"

namespace latmet::service {

// These give the bytes of an incident file, or empty text after a failure. In a stall file, the
// heading's `began_ns` is when the run first saw the stall, `seen_for_ns` before the snapshot.
Text stall_file_from(const stats::Snapshot &snapshot, uint64_t seen_for_ns, Allocator allocator);
Text crash_file_from(const ServiceDirectory &service, const Entry &shard, const Heading &settled,
                     Allocator allocator);

// Decides when a run writes a stall file. The run replaces its latest file while the stall only
// grows, and begins another file when replacing would lose something. One thread at a time.
class StallWatch {
public:
    enum class Action { none, replace, begin };

    // Call this for each snapshot that the run publishes.
    Action consider(const stats::Snapshot &snapshot);
    // Call this once the file is written.
    void remember(const stats::Snapshot &snapshot, Action done);
    // The next stall, or the rest of this one, gets a new file.
    void end() { is_open_ = false; }

    // The number of the file to write, and for how long the run has seen what goes in it.
    uint64_t number_for(Action action) const { return files_ + (action == Action::begin ? 1 : 0); }
    uint64_t seen_for_ns(const stats::Snapshot &snapshot, Action action) const {
        return snapshot.uptime_ns -
               (action == Action::begin ? unwritten_since_ns_ : seen_since_ns_);
    }

private:
    uint64_t files_ = 0;
    bool is_open_ = false; // the latest file is of a stall that may still go on
    size_t deadlocks_ = 0; // in that file
    // These three are uptimes.
    uint64_t file_begun_ns_ = 0;
    uint64_t seen_since_ns_ = 0;
    uint64_t unwritten_since_ns_ = never;
};

// What `thin_incidents` has left.
struct KeptIncidents {
    uint64_t bytes = 0;
    // When the few that matter most began, as the names of history points count time, or 0.
    uint64_t worst_seconds[3] = {};
};

// Removes incident files by their age, and then until the rest fit in `most_bytes`. Any run may do
// so at any time.
KeptIncidents thin_incidents(const ServiceDirectory &service, const Listing &listing,
                             const HistoryTime &now, uint64_t most_bytes, Allocator allocator);

} // namespace latmet::service
