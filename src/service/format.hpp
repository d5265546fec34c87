// The binary form of a share, a past and a moment. Unlike JSON it is small, quick, and simple
// enough for the library to read. Keys are tagged, so that releases read each other's files.
#pragma once

#include "stats/snapshot.hpp"

namespace latmet::service {

using stats::Key;
using stats::KeyNumber;

// Whose figures they are, and how those runs ended. Times are of the wall clock, and 0 for never.
struct Heading {
    LATMET_KEYS("the heading");
    LATMET_KEY(uint64_t, term_id, stats::plain) = 0;
    LATMET_KEY(uint64_t, began_ns, stats::plain) = 0;
    LATMET_KEY(uint64_t, time_ns, stats::largest) = 0; // of the newest figures
    // A run that has vanished may have lived until then.
    LATMET_KEY(uint64_t, due_ns, stats::largest) = 0;
    LATMET_KEY(uint64_t, ended_ns, stats::largest) = 0;   // by an exit or after a flush
    LATMET_KEY(uint64_t, cleared_ns, stats::largest) = 0; // the same, and no other run was left
    LATMET_KEY(uint64_t, moved_ns, stats::largest) = 0;   // went on as part of another service
    LATMET_KEY(uint64_t, crashed_ns, stats::largest) = 0; // the last word of a run that crashed
    LATMET_KEY(uint64_t, crashed_by_ns, stats::largest) = 0;
    LATMET_KEY(uint64_t, live_runs, stats::gauge) = 0;
    LATMET_KEY(uint64_t, damaged_files, stats::summed) = 0;
    LATMET_KEY(uint64_t, runs_cut_short, stats::summed) = 0;   // they were mute when they ended
    LATMET_KEY(Slice<const uint64_t>, kin, stats::plain) = {}; // see Kin::tokens
    // The latest run's parent, if that is the same program.
    LATMET_KEY(uint64_t, master, stats::plain) = 0;
    LATMET_KEY(uint64_t, master_pid, stats::plain) = 0;

    // A share's alone.
    LATMET_KEY(uint64_t, process, stats::plain) = 0;
    LATMET_KEY(uint64_t, command, stats::plain) = 0;
    LATMET_KEY(uint64_t, family, stats::plain) = 0;
    LATMET_KEY(uint64_t, session, stats::plain) = 0;

    // Of a past, the shares that it has just taken in. Of a draft, the last one that it holds.
    LATMET_KEY(Slice<const Text>, taken, stats::plain) = {};

    bool has_taken(Text share) const;
};

struct Figures {
    Heading heading;
    stats::Snapshot snapshot;
};

constexpr size_t max_figures_size = size_t{256} << 20;
// This much of a file's start tells the size of its heading.
constexpr size_t preamble_size = 16;

// Empty if there is no memory.
Text encode(const Figures &figures, Allocator allocator);

// The bytes that `decode_heading` needs, or 0 if this is no such file.
size_t heading_size(Text preamble);

// These give 0, -EBADMSG or -ENOMEM. Text points into `bytes`. Histograms, which are most of the
// memory and are often dropped at once, have an allocator of their own.
int decode_heading(Text bytes, Heading &heading, Allocator allocator);
int decode(Text bytes, Figures &figures, Allocator allocator, Allocator for_histograms);

// A key is known by this hash of its name, so those of one struct must differ.
constexpr uint16_t tag_of(Text key) {
    const uint32_t hash = hash_of(key);
    return static_cast<uint16_t>(hash ^ hash >> 16);
}

// For tests that make a damaged file pass as whole.
void renew_checksums(Slice<char> bytes);

} // namespace latmet::service
