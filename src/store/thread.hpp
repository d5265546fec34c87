// The state of each thread that has timed something. A thread that exits returns its state to a
// pool, with its statistics intact, for a later thread to use. So memory follows the peak number of
// threads.
#pragma once

#include "store/latency_cell.hpp"
#include "store/lock_wait.hpp"
#include "store/start_work.hpp"
#include "store/table.hpp"
#include "store/tree.hpp"
#include "store/watches.hpp"

namespace latmet::store {

struct EndedBlockers;
struct ExemptTimes;
struct PastWaits;
struct SpanSlot;
struct Tally;
struct TimerMarks;

struct alignas(os::cache_line) Thread {
    uint64_t last_generation = 0;                      // even, and far from any other thread's
    LatencyCell *last_latency_cell = &no_latency_cell; // in which the thread last began a call
    Table<LatencyCell> latency_cells;
    Table<Tally> tallies;
    os::Atomic<uint32_t> id; // 0 while it is in the pool
    StartWork start_work_done = StartWork::none;

    bool has_traced = false; // one of its scopes has had a trace ID, which a span may inherit
    uint8_t spare_span_count = 0;
    SpanSlot *spare_spans = nullptr;
    Tree tree;
    Watches watches;
    Table<Cell> cells;
    Table<Cell> failed_cells;
    // The latest baseline for `cause`, and when it becomes too old for a call to start from.
    uint64_t usage_expiry_ns = 0;
    os::Usage usage;

    LockWait lock_wait;
    PastWaits *past_waits = nullptr;        // see timers/named_lock.cpp
    os::Atomic<ExemptTimes *> exempt_times; // see stuck_age.cpp
    uint64_t idle_ns = 0;                   // in all the idle calls that have ended
    uint64_t first_idle_end_ns = never;
    TimerMarks *timer_marks = nullptr;
    os::Atomic<EndedBlockers *> ended_blockers;

    os::Atomic<LatencyCell *> first_latency_cell;
    Thread *next = nullptr; // in the list of all threads
    Thread *next_free = nullptr;

    uint64_t new_generation() { return last_generation += 2; }

    // With `stack=all`, gives the calling thread the alternate signal stack that sampling needs.
    void prepare_for_sampling();
};

// The state of a thread that has none yet. Every lookup in it fails, so a fast path need not test
// for null.
inline constinit Thread no_thread;
inline constinit thread_local Thread *own_state = &no_thread;

// Returns null if the calling thread has no state.
inline Thread *current_thread() {
    return own_state != &no_thread ? own_state : nullptr;
}

// Gives the calling thread its state. Returns null if there is no memory or the thread has nearly
// ended, and then its calls go to their rows' shared statistics.
[[gnu::cold]] Thread *attach_thread();

inline Thread *this_thread() {
    Thread *thread = current_thread();
    return thread != nullptr ? thread : attach_thread();
}

// Like this_thread, but returns null rather than making a new state, which has no open calls.
Thread *thread_with_open_calls();

// The head of the list of all states, in use or in the pool.
Thread *first_thread();

using AbandonCalls = bool(Thread &);
// Call this once, before any thread attaches. A thread that exits calls `abandon_calls` while its
// calls are still open. That returns whether it has posted a line.
void watch_thread_exits(AbandonCalls *abandon_calls);

// For the fork handler in a child. It sends the thread's next call down the slow path, where
// attach_thread gives it this same state back.
Thread *set_own_thread_aside();

// For a fork child, whose only thread from the parent has the state `heir`. It returns the other
// states to the pool, and drops every pointer into the parent's run memory.
void restart_threads(Thread *heir, uint32_t heirs_id);

} // namespace latmet::store
