// Finds the runs that publish, or did until they crashed.
#pragma once

#include "publish/run_files.hpp"
#include "tool/model/snapshot.hpp"

namespace latmet::tool {

struct Run {
    std::string directory;
    std::string stem;
    uint32_t owner = 0; // of its snapshot file
    publish::Liveness liveness = publish::Liveness::dead;
    std::string cause; // why it is mute
    bool is_of_first_release = false;
    Snapshot snapshot;
};

struct FoundRuns {
    std::vector<Run> runs;             // by name, then pid
    std::vector<std::string> problems; // a message for each file that could not be read
};

// Whether a target is standard input or a file, and not a pid, a name or a directory.
bool is_file_target(const std::string &target);

// The target is a publish directory, a PID or a NAME in the default directories, or DIRECTORY/PID
// or DIRECTORY/NAME. An empty one stands for the default directories: the user's own, and for root
// everyone's. Dead runs are included.
FoundRuns find_all_runs(const std::string &target);

// What a target means: of each name, the runs whose process exists, or else the last to die.
FoundRuns find_runs(const std::string &target);

// Throws the Error that the problems, or finding nothing, call for. It may only warn.
void refuse_problems(const std::string &target, const std::vector<std::string> &problems,
                     bool found_nothing);

// For commands that need a daemon: a file is an Error.
void refuse_file_target(const std::string &target);

// Reads the snapshot, owner and liveness of the run that `stem` names in an open directory. Gives
// false if it has gone. A run that is mute may have no figures, and none has `with_snapshot` false.
bool read_run(int directory, Run &run, bool with_snapshot = true);

// "exampled (pid 812)", printable.
std::string describe(const Run &run);
const char *name_of(publish::Liveness liveness);

constexpr std::string_view how_to_publish = "start the daemon with LATMET=publish=on";

} // namespace latmet::tool
