// Reads a run that publishes, or did until it crashed.
#pragma once

#include "service/run_files.hpp"
#include "tool/model/snapshot.hpp"

namespace latmet::tool {

struct Run {
    std::string directory;
    std::string stem;
    uint32_t owner = 0; // of its snapshot file
    service::Liveness liveness = service::Liveness::dead;
    std::string cause; // why it is mute
    bool is_of_first_release = false;
    Snapshot snapshot;
};

// Whether its process does.
inline bool exists(const Run &run) {
    return run.liveness < service::Liveness::dead;
}

// Reads the snapshot, owner and liveness of the run that `stem` names in an open directory. Gives
// false if it has gone. A run that is mute may have no figures, and none has `with_snapshot` false.
bool read_run(int directory, Run &run, bool with_snapshot = true);

// "exampled (pid 812)", printable.
std::string describe(const Run &run);
const char *name_of(service::Liveness liveness);

constexpr std::string_view how_to_publish = "start the daemon with LATMET=publish=on";

} // namespace latmet::tool
