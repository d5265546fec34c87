// The files that a publishing run keeps, for the daemon that writes them and the tool that reads
// them. Each is named NAME.PID.UID.RUN, the stem, and then one of the endings below.
#pragma once

#include "os/files.hpp"
#include "stats/snapshot.hpp"

namespace latmet::service {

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

// Percent-encoded, so that it has no dot or slash.
void put_name(format::Output &out, Text name);

// The user id gives a daemon that has dropped privileges files of its own; a reader should take the
// newer of two with one run.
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

// What a run says through its lock file, which it can reach when it can reach nothing else.
struct Note {
    enum Kind : uint8_t {
        none,
        mute,             // it cannot publish, because of `error`
        mute_as_new_user, // the same, since it changed its user
        mute_in_new_root, // the directory is outside its root
        ended,            // by an exit, or it has flushed and is about to
        ended_mute,
        moved // it goes on in other files
    };
    Kind kind = none;
    uint8_t error = 0;

    bool is_mute() const { return kind >= mute && kind <= mute_in_new_root; }
    bool is_farewell() const { return kind >= ended; }
    uint32_t word() const { return uint32_t{kind} << 8 | error; }
};

struct LockState {
    bool exists = false;
    bool is_held = false;
    bool has_note = false; // the lock files of 0.1.0 are empty
    Note note;
};

LockState state_of_lock(int directory, Text stem);

// Best first.
enum class Liveness { live, stopped, mute, dead, exited };

// `period_ns` is the snapshot's. A process is stopped when it exists and has missed three periods
// and a second.
Liveness liveness_of(int directory, Text stem, uint64_t period_ns, const LockState &lock);

// Of the runs with this encoded name, removes those that have ended, but for the newest to crash.
void prune_dead_runs(int directory, Text name, size_t kept = dead_runs_kept);

} // namespace latmet::service
