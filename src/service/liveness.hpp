// Decides from observed facts whether a run or a service is live, has ended or is dead. Nothing
// here reads a file or a clock, so tests/services/liveness.cpp checks it as a table.
#pragma once

#include "os/process.hpp"
#include "service/format.hpp"

namespace latmet::service {

// What a run says through its lock file, which it can reach when it can reach nothing else.
struct Note {
    enum Kind : uint8_t {
        none,
        mute,             // it cannot publish, because of `error`
        mute_as_new_user, // the same, since it changed its user
        mute_in_new_root, // the directory is outside its root
        ended,            // it has exited, or has flushed and is about to end
        ended_mute,       // it has exited without publishing its last calls
        moved             // it goes on in other files
    };
    Kind kind = none;
    // With the kind `none`, it is about a fork instead: see note_of_late_fork.
    uint8_t error = 0;

    bool is_mute() const { return kind >= mute && kind <= mute_in_new_root; }
    bool is_farewell() const { return kind >= ended; }
    // Once the run has ended: whether it recorded calls that it could not publish.
    bool tells_of_loss() const { return is_mute() || kind == ended_mute; }
    uint32_t word() const { return uint32_t{kind} << 8 | error; }
};

struct LockState {
    bool exists = false;
    bool is_held = false;
    bool has_note = false; // false if the file is empty
    Note note;
};

// In order from the best state to the worst. docs/services.md defines them.
enum class Liveness { live, stopped, mute, dead, exited };

// What has taken the place of a run whose lock is free, by an exec or a fork.
enum class Successor {
    none,
    publishing,   // a child of the run has executed the program again
    awaited,      // it may be the same daemon, which publishes only after a timed call and a period
    other_program // it is not expected to publish
};

struct RunFacts {
    LockState lock;
    uint64_t silent_ns = 0;     // since it last published
    uint64_t period_ns = never; // how often it means to publish
    Successor successor = Successor::none;
};

Liveness liveness_of(const RunFacts &run);

// Completes a shard's heading with how its run stands: running, ended, moved or crashed.
void settle(Heading &shard, const LockState &lock);

// For the summed headings of a service with no run left: whether the last to go crashed.
bool has_crashed(const Heading &sum);

struct ServiceFacts {
    Heading sum;                          // of the checkpoint and the settled shards
    uint64_t shards = 0;                  // how many the epoch has had
    Liveness best_run = Liveness::exited; // of the runs that have files of their own
    bool awaits_successor = false;
    bool master_lives = false;
};

struct ServiceState {
    Liveness liveness;
    bool has_moved = false; // its last run went on under another user or name
    Text cause = {};        // why it is live with no run
};

ServiceState state_of(const ServiceFacts &service);

// A daemon may start its successor this long before it ends, and the successor may take as long to
// publish.
constexpr uint64_t handover_ns = 10 * second;

// A run that is overdue to publish may still fork its successor. This note tells how long after its
// last publication it did so, rounded up to a power of two milliseconds.
Note note_of_late_fork(uint64_t silent_ns);
// Returns the shard's heading, with `due_ns` put off to the time of any such fork.
Heading allowing_for_late_fork(Heading shard, const LockState &lock);

// Whether the process runs the shard's program, and started when that run could have forked it.
bool started_in_handover(const os::Process &process, const Heading &shard);

// Whether the process looks like a child that the shard's run, `pid`, forked just before it
// vanished. The kernel has given such a child another `parent`.
bool may_be_orphan_of(const os::Process &process, const os::Process &parent, uint64_t pid,
                      const Heading &shard);

} // namespace latmet::service
