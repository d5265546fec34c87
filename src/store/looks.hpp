// What the last tick saw of the threads that it looked at: those in an overdue call, and those
// that they wait for.
#pragma once

#include "os/memory.hpp"
#include "os/wait.hpp"
#include "stats/snapshot.hpp"

namespace latmet::store {

struct Thread;

// One wait, from the first look that saw it to the last.
struct Waiting {
    os::Wait wait;
    uint32_t holder = 0;
    Text holder_in; // a row's path
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;

    bool was_seen_since(uint64_t start_ns) const { return to_ns > start_ns; }
    uint64_t ns_since(uint64_t start_ns) const {
        return saturating_subtract(to_ns, greater(from_ns, start_ns));
    }

    // For a stats::OpenCall or SlowCall, which then points into this.
    template <class Call>
    void describe(Call &call) const {
        call.thread_name = wait.thread_name.text();
        call.state = wait.state;
        call.wait = wait.function.text();
        call.syscall = wait.syscall.text();
        call.file = wait.file.text();
        call.holder = holder;
        call.holder_in = holder_in;
    }
};

struct Look {
    uint32_t thread = 0;
    Thread *state = nullptr;    // if it has timed anything
    Text path;                  // of its innermost open call
    uint64_t call_start_ns = 0; // of its innermost overdue one
    uint64_t cpu_ns = 0;

    Waiting latest;
    Waiting longest_before;
    os::HostLock lock; // for which it waits with no timeout

    uint64_t awaited_ns = 0; // when a thread was last seen to wait for this one
    bool is_awaited = false;
    bool is_deadlocked = false;
    bool leads_deadlock = false; // one thread of each does

    Look *holder = nullptr;
    Look *walked_from = nullptr; // in the search for cycles
    Look *next = nullptr;
    Look *next_in_bucket = nullptr;

    // `latest`, unless the other was seen for longer.
    const Waiting &longest_since(uint64_t start_ns) const {
        return longest_before.ns_since(start_ns) > latest.ns_since(start_ns) ? longest_before
                                                                             : latest;
    }
};

class Looks {
public:
    Look *find(uint32_t thread) const;
    // Gives null if there is no memory.
    Look *find_or_add(uint32_t thread, Allocator allocator);

    // In the order of adding.
    Look *first() const { return first_; }
    size_t size() const { return size_; }

private:
    static constexpr size_t bucket_count = 509;

    Look *buckets_[bucket_count] = {};
    Look *first_ = nullptr;
    Look *last_ = nullptr;
    size_t size_ = 0;
};

// These two are for the thread that ticks. `looks` may be null, and is in `memory`, which is taken.
void replace_looks(const Looks *looks, os::Scratch &memory);
const Look *last_look_at(uint32_t thread);

// For any thread. The copy's links lead nowhere.
bool copy_last_look_at(uint32_t thread, Look &copy);
bool is_awaited(uint32_t thread);

// These give false if there is no memory.
bool read_wait(stats::OpenCall &call, uint64_t start_ns, Allocator allocator);
bool read_deadlocks(Slice<const Slice<const uint64_t>> &deadlocks, Allocator allocator);

// In a fork child.
void forget_looks();

} // namespace latmet::store
