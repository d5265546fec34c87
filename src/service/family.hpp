// What tells that two runs belong together. Tokens are hashes, and 0 where /proc does not tell.
#pragma once

#include "service/format.hpp"

namespace latmet::service {

// A daemon may start its next self this long before it goes, and that may take as long to show.
constexpr uint64_t handover_ns = 10 * second;

struct Process {
    uint64_t pid = 0;
    uint64_t parent_pid = 0;
    uint64_t token = 0; // of its pid, its start and the boot, so the same after an exec
    uint64_t group = 0;
    uint64_t session = 0;
    uint64_t started_ns = 0; // by the wall clock
    uint32_t command = 0;    // a hash of the kernel's name for it
    bool is_only_forked = false;
    bool is_ending = false;
};

// 0 is the calling one. Gives false if there is no such process, or it is hidden.
bool read_process(uint64_t pid, Process &process);

// A run's process may outlive its lock, by an exec.
bool lives(uint64_t pid, uint64_t token);

// Whether it is the program of `shard`, and started shortly before that run was last heard of.
bool started_in_handover(const Process &process, const Heading &shard);

// Whether it looks like a child that the run of `shard` forked just before it vanished: by then the
// kernel has given it another parent.
bool may_be_orphan_of(const Process &process, const Process &parent, uint64_t pid,
                      const Heading &shard);

struct Family {
    Process self;
    Process parent;
    uint64_t family = 0; // the same for all forks of one exec
    // Runs that have one of these in common are of one service.
    uint64_t tokens[3] = {};
    size_t token_count = 0;

    static Family of_this_process();
    bool is_related_to(const Heading &heading) const;
    void describe(Heading &shard) const;
};

} // namespace latmet::service
