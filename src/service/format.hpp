// The binary format of shards, checkpoints and history. It is smaller and quicker than JSON,
// and simple enough for the library to read. This is version 1, which 0.2.0 introduced.
//
//   Offset  Size  Holds
//   0       7     "latmet" and the byte 0x01
//   7       1     the version, as the digit '1'
//   8       8     H, the offset of the snapshot
//   16            the heading, as an object
//   H - 8   8     the checksum of the heading
//   H             the snapshot, as an object
//   end - 8 8     the checksum of the snapshot
//
// Fields of 8 bytes are little-endian. The values in an object are:
//
//   number     7 bits in each byte, lowest first; the top bit is set if another byte follows
//   object     for each key that does not have its initial value: its tag in 2 bytes (see
//              `tag_of`), the size of its value as a number, and the value
//   list       the number of items, and then the size and the value of each
//   text       its bytes
//   double     8 bytes of IEEE 754
//   Sum        two numbers, the low word first
//   Totals     its eight members in order, with no tags; so a new figure must be a key of the timer
//   histogram  the number of buckets, and then for each the number of empty buckets since the
//              last one, and its count
//
// A reader checks the first 16 bytes and the heading's checksum, and may stop after the heading.
// It starts each object from its initial values, and for each tag decodes the key that has it. It
// keeps the entries with other tags in the object's `unknown_keys`, and a writer puts them back.
//
// So a release may add keys without a new version. A sum joins the unknown keys of its parts, since
// it does not know their rules. A key may therefore come several times, and the reader combines
// the values of a number by its rule. Of any other key it takes the last value, so a new list or
// histogram outside a call needs code to join its values. (0.2.0 drops unknown keys instead.)
//
// Any other change needs a higher digit. Such a file keeps H, and its heading's checksum covers all
// the bytes before it, so that this release can tell it from a damaged file and leave it alone.
#pragma once

#include "stats/snapshot.hpp"

namespace latmet::service {

using stats::Key;
using stats::KeyNumber;

// How the wall clock was set; see clock.hpp.
struct WallClock {
    uint64_t boot = 0;      // identifies the machine's boot, or is 0 if that is not known
    uint64_t booted_ns = 0; // the wall clock less CLOCK_BOOTTIME
};

// Says whose figures a file holds, and how those runs ended. Times are of the wall clock, and 0
// means never. A key's name gives its tag, so the names here can never change.
struct Heading {
    LATMET_KEYS("the heading");
    LATMET_KEY(uint64_t, term_id, stats::plain) = 0;   // identifies the epoch
    LATMET_KEY(uint64_t, began_ns, stats::plain) = 0;  // of the epoch
    LATMET_KEY(uint64_t, time_ns, stats::largest) = 0; // of the newest figures
    // When the run should have published again. A run that has vanished may have lived until then.
    LATMET_KEY(uint64_t, due_ns, stats::largest) = 0;
    LATMET_KEY(uint64_t, ended_ns, stats::largest) = 0;      // by an exit or after a flush
    LATMET_KEY(uint64_t, cleared_ns, stats::largest) = 0;    // the same, and no other run was left
    LATMET_KEY(uint64_t, moved_ns, stats::largest) = 0;      // went on as part of another service
    LATMET_KEY(uint64_t, crashed_ns, stats::largest) = 0;    // when a crashed run last published
    LATMET_KEY(uint64_t, crashed_by_ns, stats::largest) = 0; // and its due_ns
    LATMET_KEY(uint64_t, boot, stats::plain) = 0; // these two are the WallClock of the times above
    LATMET_KEY(uint64_t, booted_ns, stats::plain) = 0;
    LATMET_KEY(uint64_t, live_runs, stats::gauge) = 0;
    LATMET_KEY(uint64_t, damaged_files, stats::summed) = 0;
    LATMET_KEY(uint64_t, removed_files, stats::summed) = 0;    // also counted in damaged_files
    LATMET_KEY(uint64_t, runs_cut_short, stats::summed) = 0;   // they were mute when they ended
    LATMET_KEY(Slice<const uint64_t>, kin, stats::plain) = {}; // see Family::tokens
    // The latest run's parent, if that is the same program. A hidden parent has only its pid.
    LATMET_KEY(uint64_t, master, stats::plain) = 0;
    LATMET_KEY(uint64_t, master_pid, stats::plain) = 0;

    // Only a shard has these.
    LATMET_KEY(uint64_t, process, stats::plain) = 0; // os::Process::token
    LATMET_KEY(uint64_t, command, stats::plain) = 0; // os::Process::command
    LATMET_KEY(uint64_t, family, stats::plain) = 0;  // os::exec_token
    LATMET_KEY(uint64_t, session, stats::plain) = 0; // as in setsid(2)

    // How many an incident file has, so that thinning need not read the rest of it.
    LATMET_KEY(uint64_t, deadlocks, stats::plain) = 0;

    // How far a history point's name is ahead of its clock, in two's complement.
    LATMET_KEY(uint64_t, name_lead_ns, stats::plain) = 0;

    // A checkpoint names the shards that it has just taken in. A draft, which is a history point
    // that is only partly added up, names the last shard that it holds.
    LATMET_KEY(Slice<const Text>, taken, stats::plain) = {};
    // 1 in a checkpoint whose compactor removed the receipts of its shards. 0.2.0's did not.
    LATMET_KEY(uint64_t, has_receipts, stats::plain) = 0;
    LATMET_KEYS_END;

    WallClock clock() const { return {boot, booted_ns}; }
    bool has_taken(Text shard) const;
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

// These give 0, -ENOMEM, -EBADMSG for a damaged file, or -EPROTONOSUPPORT for a later version. Text
// points into `bytes`. Histograms, which are most of the memory and are often dropped at once, have
// an allocator of their own.
int decode_heading(Text bytes, Heading &heading, Allocator allocator);
int decode(Text bytes, Figures &figures, Allocator allocator, Allocator for_histograms);

// A key's tag is a hash of its name. A test checks that the tags of each struct differ.
[[gnu::always_inline]] constexpr uint16_t tag_of(uint32_t hash) {
    // This key would have the tag of `holder_name`, which is in released files.
    if (constexpr uint32_t colliding = hash_of("holder_label"); hash == colliding)
        hash++;
    return static_cast<uint16_t>(hash ^ hash >> 16);
}

// For tests that make a damaged file pass as whole.
void renew_checksums(Slice<char> bytes);

} // namespace latmet::service
