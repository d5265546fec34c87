// Works out what is wrong now from the open calls of some runs. A call that waits for a lock names
// the thread that holds the lock. Following those links leads to a culprit, which waits for no
// other thread, or to a deadlock. The calls that wait behind a culprit are its victims. A link may
// lead from one run to another.
#pragma once

#include "tool/view/stacks.hpp"

namespace latmet::tool {

// Open calls that have the same path.
struct CallGroup {
    std::string path;
    uint64_t calls = 0;
    std::set<std::pair<uint64_t, uint64_t>> threads; // (pid, thread ID)
    StackGroups stacks;
    uint64_t oldest_ns = 0;
    bool has_spans = false; // as far as a snapshot shows
};

struct Incident {
    uint64_t pid = 0; // of the culprit
    // The call that the victims wait for, or else the oldest of `alike`. A deadlock has a culprit
    // for each of its threads. If a culprit's thread is in no timed call, the path is empty.
    std::vector<OpenCall> culprits;
    bool is_deadlock = false;
    // A victim in another process named the culprit, and no snapshot says what it is doing. Its
    // thread is 0 if only the process is known.
    bool is_culprit_unseen = false;
    // A file lock belongs to a process, so the culprit is only the likeliest of its threads.
    bool is_thread_guessed = false;
    uint64_t holder_count = 0; // if the culprit is one of several that hold what a victim waits for
    // Set only if there are no victims: the culprit, with the other calls that are stuck in the
    // same row and the same kind of wait.
    CallGroup alike;
    std::vector<CallGroup> victims; // the largest group first
    uint64_t age_ns = 0;            // the age of the incident's oldest call
    bool may_be_larger = false;     // the snapshot does not list every open call

    uint64_t call_count() const;
    bool spans_processes() const;
};

// Deadlocks come first, then incidents with victims, and within each kind the oldest. Within a
// snapshot, a thread ID must mean one thread, as it does in the snapshot of a single run.
std::vector<Incident> find_incidents(const std::vector<const Snapshot *> &runs);

} // namespace latmet::tool
