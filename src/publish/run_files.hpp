// The files that a publishing run keeps, for the daemon that writes them and the tool that reads
// them. Each is named NAME.PID.UID.RUN, the stem, and then one of the endings below.
#pragma once

#include "os/files.hpp"
#include "stats/snapshot.hpp"

namespace latmet::publish {

constexpr Text snapshot_ending = ".json";
constexpr Text lock_ending = ".lock";
constexpr Text settings_ending = ".settings";
constexpr Text temporary_ending = ".tmp";

// A user's own directory is this and then the user id.
constexpr Text default_directory_prefix = "/dev/shm/latmet-";

constexpr size_t max_live_settings_size = size_t{64} * 1024;
constexpr size_t dead_runs_kept = 8;

struct RunFileName : os::FileName {
    RunFileName(Text stem, Text ending) { *this << stem << ending; }
};

// The name is percent-encoded, so the stem's first dot ends it. The user id gives a daemon that has
// dropped privileges files of its own; a reader should take the newer of two with one run.
void put_stem(format::Output &out, const stats::Source &source, uint32_t uid);

// Opens one of a run's files. It follows no link and does not block on a FIFO.
int open_run_file(int directory, Text stem, Text ending);

// Atomically. For the run itself, whose temporary file it uses.
int replace_run_file(int directory, Text stem, Text ending, int (*write)(int descriptor, void *arg),
                     void *arg);

// Those that exist. Gives 0 if the snapshot was one of them and is gone.
int remove_run_files(int directory, Text stem);

// Empty if a daemon that runs as `uid` trusts this settings file.
Text why_settings_are_refused(const os::FileStatus &status, uint32_t uid);

// Whether the run's process still exists. It never relies on a pid.
bool is_lock_held(int directory, Text stem);

enum class Liveness { live, stopped, dead };

// `period_ns` is the snapshot's. A process is stopped when it exists and has missed three periods
// and a second.
Liveness liveness_of(int directory, Text stem, uint64_t period_ns);

// Removes all but the newest dead runs that have the same name as `own_stem`.
void prune_dead_runs(int directory, Text own_stem);

} // namespace latmet::publish
