// What is wrong now: the open calls of some runs, sorted into culprits and their victims.
#pragma once

#include "tool/model/snapshot.hpp"

#include <set>

namespace latmet::tool {

// Calls that wait in one row.
struct Crowd {
    std::string path;
    uint64_t calls = 0;
    std::set<std::pair<uint64_t, uint64_t>> threads; // each with its pid
    uint64_t oldest_ns = 0;
};

struct Incident {
    uint64_t pid = 0;
    // The call that the rest wait for, or the oldest of `alike`. A deadlock has one for each of its
    // threads. That of a thread in no timed call has no path.
    std::vector<OpenCall> culprits;
    bool is_deadlock = false;
    // With no victims: the culprit, and the calls that are stuck in the same row on the same wait.
    Crowd alike;
    std::vector<Crowd> victims; // the largest crowd first
    uint64_t age_ns = 0;        // of its oldest call
    bool may_be_larger = false; // the snapshot does not list every open call

    uint64_t call_count() const;
};

// Deadlocks, then culprits with victims, then the oldest. Each snapshot is of one run, or has
// thread IDs that are as good.
std::vector<Incident> find_incidents(const std::vector<const Snapshot *> &runs);

} // namespace latmet::tool
