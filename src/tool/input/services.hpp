// Finds services: the runs of one name and user in a publish directory, and their totals.
#pragma once

#include "service/format.hpp"
#include "tool/input/runs.hpp"

#include <functional>
#include <optional>

namespace latmet::tool {

// Where a service is. It is cheap to find and to keep.
struct ServiceAddress {
    std::string directory;
    std::string encoded_name; // as in its files' names
    uint32_t uid = 0;
    // Set for what is one run and no service: a pid as a target, or a saved snapshot.
    bool is_one_run = false;
    std::vector<std::string> stems; // of the runs that had files when it was found

    // Identifies the service, whichever runs it has.
    std::string key() const;
};

struct Service {
    ServiceAddress address;
    std::string name;

    service::Liveness state = service::Liveness::dead;
    int64_t last_word_ms = 0; // when it last published, exited or was last seen alive
    std::string cause;        // why it is mute, or live with no run
    // Its last run went on under another user or name. Views leave such a service out.
    bool has_moved = false;

    // The runs whose process exists, and the latest 8 to crash, in the order of their pids.
    std::vector<Run> runs;

    // The totals of the current epoch. While `source.key()` is the same, no count, total or
    // bucket falls. `source.pid` is 0 once it has had two processes.
    Snapshot total;
    // False for one run, and for runs of latmet 0.1.0: then `total` is only the sum of those that
    // exist, or the last to die, and there is no history.
    bool keeps_totals = false;
    uint64_t epoch = 0;
    service::WallClock clock; // that the times of `total` are on
    // A file could not be read just now, so `total` may be lower than it was.
    bool is_incomplete = false;
    // That file will not come back, so the next run to publish will start a new epoch.
    bool has_lost_file = false;
    // Sentences for each reason why calls are missing from `total`.
    std::vector<std::string> caveats;
};

struct FoundServices {
    std::vector<ServiceAddress> addresses; // by name, then user; each once
    std::vector<std::string> problems;     // a message for each directory that could not be read
};

// A target is a publish directory, a PID or a NAME in the default directories, or DIRECTORY/PID or
// DIRECTORY/NAME. None stands for the default directories: the user's own, and for root everyone's.
FoundServices find_services(const std::vector<std::string> &targets);

// Reading each run's own snapshot takes longer than all the rest. Without it, a run's snapshot has
// its source and no more.
enum class RunSnapshots { read, skipped };

// Returns nothing if the service has gone, has yet to publish, or cannot be read. It throws no
// Error, and adds to `problems` instead.
std::optional<Service> read_service(const ServiceAddress &address,
                                    std::vector<std::string> &problems,
                                    RunSnapshots run_snapshots = RunSnapshots::read);

// Reads and visits one service at a time, leaving out those that have moved. `visit` may move from
// its argument. Returns the problems.
std::vector<std::string> for_each_service(const std::vector<std::string> &targets,
                                          const std::function<void(Service &)> &visit,
                                          RunSnapshots run_snapshots = RunSnapshots::read);

// For commands that run once: a problem, or finding nothing, is an Error. The result includes the
// service that a daemon left when it changed its user.
std::vector<Service> require_services(const std::string &target, RunSnapshots run_snapshots);

} // namespace latmet::tool
