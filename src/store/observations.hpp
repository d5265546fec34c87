// What the monitor last saw of the threads that it observed. Those are the threads in an overdue
// call or with an open span of a loop, and the threads that they wait for.
//
// Observations are kept by thread and by time, not by call, since the holder of a lock may be in no
// timed call. Each round of the monitor builds a new table, which is never changed once published.
// The table before it is kept too, for a call that ended just before the newer one was published.
#pragma once

#include "os/file_locks.hpp"
#include "os/memory.hpp"
#include "os/usage.hpp"
#include "settings/values.hpp"
#include "store/stack_counts.hpp"
#include "store/wait.hpp"

namespace latmet::store {

struct Thread;

// A wait in which a loop's thread slept without a break, from `wait.from_ns` to `wait.to_ns`.
struct Sleep {
    Wait wait;
    Text label; // of the scope that it slept in
    StackCounts::Commonest stacks;

    bool exists() const { return wait.to_ns != 0; }
    // After this, it cannot be most of any span.
    uint64_t expiry_ns() const { return wait.to_ns + wait.ns_since(0); }
};

// For a thread on which spans with `loop=on` are open: see monitor/loops.
struct LoopObservation {
    bool wants_stack = false;
    Sleep latest;  // if the thread is in one now
    Sleep earlier; // of those that have ended, the last to expire
};

inline constexpr Wait no_wait{};

struct Observation {
    uint32_t thread = 0;
    Thread *state = nullptr;    // null if the thread has timed nothing
    Text path;                  // of its innermost open call
    uint64_t call_start_ns = 0; // of its innermost overdue call
    // What the rows of its overdue calls ask for.
    bool wants_cause = false;
    settings::Stack wants_stack = settings::Stack::off;

    // The thread's CPU time is always known, and the rest only with `wants_cause`.
    os::Usage usage;
    uint64_t starved_since_ns = never; // since then it has been ready to run, and has not run

    Wait latest;
    const Wait *longest_before = &no_wait; // the longest of the earlier waits in the same call
    stacks::Stack stack;
    StackCounts stack_counts;
    LoopObservation *loop = nullptr;

    Awaited awaited;
    os::FileLockHolder file_lock;
    bool lacks_writer = false;        // as in Holding
    bool is_holder_certain = false;   // enough so to be part of a deadlock
    uint32_t ticks_behind_holder = 0; // how many in a row have seen this resource and holder

    HoldersCall call;        // its own, if it is awaited
    uint64_t awaited_ns = 0; // when another thread was last seen waiting for this one
    bool is_awaited = false; // that was in this round
    bool is_deadlocked = false;
    bool leads_deadlock = false; // set in one thread of each deadlock

    Observation *holder = nullptr;
    Observation *walked_from = nullptr; // for the search for deadlocks
    Observation *next = nullptr;
    Observation *next_in_bucket = nullptr;

    // Whether the thread's CPU clock still stands where it did at this observation.
    bool has_not_run() const {
        uint64_t cpu_ns = 0;
        return os::read_cpu_time(thread, cpu_ns) && cpu_ns == usage.cpu_ns;
    }

    // Others wait for this thread, and the blame cannot be passed on to another.
    bool is_root_cause() const { return is_awaited && (holder == nullptr || is_deadlocked); }

    // The wait that was seen for longest since `start_ns`.
    const Wait &longest_since(uint64_t start_ns) const {
        return longest_before->ns_since(start_ns) > latest.ns_since(start_ns) ? *longest_before
                                                                              : latest;
    }
};

// A hash table by thread ID.
class Observations {
public:
    Observation *find(uint32_t thread) const;
    // Returns null if there is no memory.
    Observation *find_or_add(uint32_t thread, Allocator allocator);

    // `next` leads on from here, in the order that the threads were added.
    Observation *first() const { return first_; }
    size_t size() const { return size_; }

private:
    static constexpr size_t bucket_count = 509;

    Observation *buckets_[bucket_count] = {};
    Observation *first_ = nullptr;
    Observation *last_ = nullptr;
    size_t size_ = 0;
};

// Only the thread that observes may call the next three.

// Frees the older of the two published tables.
void begin_observations();
// `table` is null if the round observed no thread. It lies in `memory`, which is taken over.
void publish_observations(const Observations *table, os::Scratch &memory);
const Observation *last_observation_of(uint32_t thread);

// Lets any thread read the published table, which is not freed while this exists.
class ObservationsGuard {
public:
    // Whether a guard is worth making, which takes a lock.
    static bool any();

    ObservationsGuard();

    // Returns null if the thread was not observed. It prefers the older table if the newer was
    // published after `time_ns`. A call that has just ended passes the time of its end.
    const Observation *find(uint32_t thread, uint64_t time_ns = never) const;

private:
    os::LockGuard guard_;
};

// Returns false if there is no memory.
bool read_deadlocks(Slice<const Slice<const uint64_t>> &deadlocks, Allocator allocator);

// For a fork child.
void forget_observations();

} // namespace latmet::store
