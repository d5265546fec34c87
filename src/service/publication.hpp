// One round of writing a run's files: its lock, its shard and its snapshot. One thread at a time.
#pragma once

#include "os/atomic.hpp"
#include "service/destination.hpp"
#include "service/member.hpp"

namespace latmet::service {

// Where the run has its files, and what one round leaves for the next.
struct Presence {
    Destination destination{};
    RunLock lock;
    // The lock in a directory that the run has lost, which tells readers there what became of it.
    RunLock former_lock;
    // The run cannot reach its former files because it changed its root, and not its user.
    bool has_new_root = false;
    os::FileStatus root;
    os::FileStatus directory;
    bool is_failing = false;
    bool has_told_of_removal = false;

    // By the monotonic clock. The second is 0 unless the last round was a tick that succeeded.
    uint64_t ticked_ns = 0;
    os::Atomic<uint64_t> next_tick_due_ns;
    uint64_t flushed_ns = 0;
    uint64_t calls_when_flushed = 0;
};

struct Fault {
    int error = 0;
    Text refusal = {};

    Text text() const { return refusal.empty() ? os::describe_error(error) : refusal; }
};

Fault publish_once(Presence &presence, const Destination &destination, const stats::Source &source,
                   Occasion occasion);

} // namespace latmet::service
