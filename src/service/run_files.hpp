// The files that belong to one run, in the publish directory. Each is named by the run's stem,
// NAME.PID.UID.RUN, and one of the endings below.
#pragma once

#include "os/files.hpp"
#include "service/liveness.hpp"

namespace latmet::service {

constexpr Text snapshot_ending = ".json";
constexpr Text lock_ending = ".lock";
constexpr Text settings_ending = ".settings";
constexpr Text temporary_ending = ".tmp";

// With the user's ID appended, this is the default publish directory.
constexpr Text default_directory_prefix = "/dev/shm/latmet-";

constexpr size_t max_live_settings_size = size_t{64} * 1024;

struct RunFileName : os::FileName {
    RunFileName(Text stem, Text ending) { *this << stem << ending; }
};

// Writes the name percent-encoded, so that it has no dot or slash.
void put_name(format::Output &out, Text name);

// With the user's ID in the stem, a daemon that has dropped root gets files of its own.
void put_stem(format::Output &out, const stats::Source &source, uint32_t uid);

// Opens one of a run's files. It follows no link and does not block on a FIFO.
int open_run_file(int directory, Text stem, Text ending);

// Replaces the file atomically. Only the run itself may call this, since it has one temporary file.
int replace_run_file(int directory, Text stem, Text ending, int (*write)(int descriptor, void *arg),
                     void *arg);

void remove_run_files(int directory, Text stem);

// Empty if a daemon that runs as `uid` trusts this settings file.
Text why_settings_are_refused(const os::FileStatus &status, uint32_t uid);

// Whether the run's process still exists. It never relies on a pid.
bool is_lock_held(int directory, Text stem);

LockState state_of_lock(int directory, Text stem);

// When the run last wrote its snapshot, or else made its lock. By the wall clock.
uint64_t last_written_ns(int directory, Text stem);

} // namespace latmet::service
