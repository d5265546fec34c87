// Reads a run that publishes, or did until it crashed.
#pragma once

#include "service/run_files.hpp"
#include "tool/model/snapshot.hpp"

namespace latmet::tool {

struct Run {
    std::string directory;
    std::string stem;
    uint32_t owner = 0; // of its snapshot file
    service::RunFacts facts;
    service::Liveness liveness = service::Liveness::dead;
    std::string cause;    // why it is mute
    bool can_join = true; // false if it keeps no shard, and does not read its service's rules
    Snapshot snapshot;
};

// Whether the run's process exists.
inline bool exists(const Run &run) {
    return run.liveness < service::Liveness::dead;
}

// `exited` if there are none.
service::Liveness best_liveness(const std::vector<Run> &runs);

// Reads the run that `run.stem` names in an open directory. Returns false if it has gone. Its
// snapshot has only a source if `with_snapshot` is false, or if the run has always been mute.
bool read_run(int directory, Run &run, bool with_snapshot = true);

// "exampled (pid 812)", printable.
std::string describe(const Run &run);
const char *name_of(service::Liveness liveness);

constexpr std::string_view how_to_publish = "start the daemon with LATMET=publish=on";

} // namespace latmet::tool
