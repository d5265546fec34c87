// What each thread keeps. An exiting thread returns it to a pool, data intact, so memory follows
// the peak number of threads.
#pragma once

#include "settings/values.hpp"
#include "store/cell.hpp"
#include "store/open_call.hpp"
#include "store/table.hpp"

namespace latmet::store {

struct SpanSlot;
struct Tally;

// One level of a thread's nested scopes. Each is allocated when the thread first goes that deep.
struct alignas(os::cache_line) Frame {
    Frame *outer = nullptr;
    os::Atomic<Frame *> inner;
    uint64_t nested_ns = 0;
    // How many open scopes inside this one have no frame, so that their labels do not land here.
    uint32_t frameless = 0;
    uint32_t depth = 0;
    OpenCall call;
    os::Usage baseline;
};

// One thread's part of one latency timer.
struct alignas(os::cache_line) Lane {
    enum { count, total_ns };
    os::Versioned<2> sums;
    uint64_t interval_ns = settings::unset; // as last passed on to the row
    OpenCall call;
    os::Usage baseline;

    // Guarded by the timer's lock: how much of the sums is in intervals that have closed.
    os::Versioned<2>::Words taken = {};
    Lane *next_in_timer = nullptr;
    Lane *next_in_thread = nullptr;
};

struct alignas(os::cache_line) Thread {
    Frame *innermost = &outside;
    Table<Cell> cells;
    Table<Lane> lanes;
    Table<Tally> tallies;
    uint32_t id = 0;

    uint32_t spare_span_count = 0;
    SpanSlot *spare_spans = nullptr;
    // The latest reading for `cause`, and when it gets too old to start a call from.
    uint64_t usage_expiry_ns = 0;
    os::Usage usage;

    os::Atomic<Lane *> first_lane;
    Thread *next = nullptr; // among all
    Thread *next_free = nullptr;
    Frame outside; // stands for being in no scope

    // Closes the scopes inside `frame`, without recording them.
    void discard_scopes_inside(Frame &frame);
};

inline constinit thread_local Thread *current_thread;

// Null if there is no memory, or the thread has nearly ended. Callers then use what rows share.
[[gnu::cold]] Thread *attach_thread();

inline Thread *this_thread() {
    Thread *thread = current_thread;
    return thread != nullptr ? thread : attach_thread();
}

// The head of the list of all, in use or pooled.
Thread *first_thread();

// Once, before any thread attaches.
void watch_thread_exits();

// In a fork child: pools the threads that are gone, and drops every pointer into the run's memory.
void restart_threads();

} // namespace latmet::store
