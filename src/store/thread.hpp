// What each thread keeps. An exiting thread returns it to a pool, data intact, so memory follows
// the peak number of threads.
#pragma once

#include "store/latency_cell.hpp"
#include "store/lock_wait.hpp"
#include "store/table.hpp"
#include "store/tree.hpp"
#include "store/watches.hpp"

namespace latmet::store {

struct Excuses;
struct SpanSlot;
struct Tally;

struct alignas(os::cache_line) Thread {
    uint64_t last_generation = 0;                      // even, and far from any other thread's
    LatencyCell *last_latency_cell = &no_latency_cell; // that it started a call in
    Table<LatencyCell> latency_cells;
    Table<Tally> tallies;
    os::Atomic<uint32_t> id; // 0 while it is in the pool

    uint32_t spare_span_count = 0;
    SpanSlot *spare_spans = nullptr;
    Tree tree;
    Watches watches;
    Table<Cell> cells;
    Table<Cell> failed_cells;
    // The latest reading for `cause`, and when it gets too old to start a call from.
    uint64_t usage_expiry_ns = 0;
    os::Usage usage;

    LockWait lock_wait;
    os::Atomic<Excuses *> excuses; // see surroundings.cpp

    os::Atomic<LatencyCell *> first_latency_cell;
    Thread *next = nullptr; // among all
    Thread *next_free = nullptr;

    uint64_t new_generation() { return last_generation += 2; }
};

// Nothing is ever found in it, so a fast path need not ask whether its thread has state.
inline constinit Thread no_thread;
inline constinit thread_local Thread *own_state = &no_thread;

// Null if the calling thread has no state.
inline Thread *current_thread() {
    return own_state != &no_thread ? own_state : nullptr;
}

// Null if there is no memory, or the thread has nearly ended. Callers then use what rows share.
[[gnu::cold]] Thread *attach_thread();

inline Thread *this_thread() {
    Thread *thread = current_thread();
    return thread != nullptr ? thread : attach_thread();
}

// The same, but it attaches only a thread that has come through a fork.
Thread *thread_with_open_calls();

// The head of the list of all, in use or pooled.
Thread *first_thread();

// Once, before any thread attaches.
void watch_thread_exits();

// In a fork handler. The thread has no state until it attaches again, and then has this.
Thread *set_own_thread_aside();

// In a fork child, whose only old thread is `heir`: pools the others, and drops every pointer into
// the parent's run memory.
void restart_threads(Thread *heir, uint32_t heirs_id);

} // namespace latmet::store
