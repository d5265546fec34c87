// Reads what a service's history keeps beside its points: what its runs were doing in stalls and at
// crashes, and its worst slow calls.
#pragma once

#include "service/service_files.hpp"
#include "tool/base/arena.hpp"
#include "tool/input/services.hpp"

namespace latmet::tool {

// One run's open calls and deadlocks, as it last saw them in a stall or before a crash.
struct Sighting {
    std::string file; // empty if only the run's own snapshot tells of it
    std::string run;
    uint64_t pid = 0;
    int64_t first_ms = 0; // when the run first saw the stall
    int64_t last_ms = 0;
    bool is_crash = false;
    bool has_deadlock = false;
};

// When a run began. The pid is 0 if only the beginning of its epoch is known.
struct RunStart {
    int64_t time_ms = 0;
    uint64_t pid = 0;

    auto operator<=>(const RunStart &) const = default;
};

// Times are on the clock of the service's total. This keeps a reference to the service.
class IncidentFiles {
public:
    // It reads only the files' headings.
    explicit IncidentFiles(const Service &service);

    // In the order of `last_ms`. A crash that no file holds comes from the dead run's own snapshot:
    // no compactor has come since, or that compactor was of 0.2.0.
    const std::vector<Sighting> &sightings() const { return sightings_; }
    // Nothing if the file is damaged, or has just been thinned out.
    std::optional<Snapshot> read(const Sighting &sighting) const;
    // Of the runs that still have a shard, and of each epoch.
    std::vector<RunStart> starts() const;

    // A sentence for each file that was found damaged or unreadable.
    const std::vector<std::string> &faults() const { return faults_; }

private:
    void take(const service::Entry &entry);
    void take_dead_runs();
    void note_fault(std::string_view file, int error) const;

    const Service &service_;
    os::File directory_;
    service::ServiceDirectory files_;
    Arena memory_;
    service::Listing listing_;
    std::vector<Sighting> sightings_;
    mutable std::vector<std::string> faults_;
};

// The longest few slow calls of each interval of the history, in the order that they ended.
std::vector<SlowCall> read_worst_calls(const Service &service);

// Adds those of `calls` that ended in the window of one epoch, and that its own list has lost.
void add_slow_calls(Snapshot &window, const std::vector<SlowCall> &calls);

} // namespace latmet::tool
