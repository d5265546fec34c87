// Latency timers and their rolling averages. Each thread adds to a cell of its own, and the call
// that closes an interval collects from all of them.
#pragma once

#include "latmet/timers.h"
#include "store/first_call.hpp"
#include "timers/baseline.hpp"
#include "timers/call.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// The private part of a latency_metric_t. It is in the host's memory, which may be freed at any
// time, so nothing in the library points to it. A lock guards all of it but the atomics.
struct [[gnu::may_alias]] Metric {
    os::Atomic<uint64_t> interval_began_ns;
    os::Atomic<uint32_t> index;           // finds its cell in a thread; 0 if it has none
    os::Atomic<uint32_t> fork_generation; // at its first start; 0 before that
    os::Atomic<store::Site *> site;
    store::LatencyCell *cells;
    // The open interval's calls, apart from those that are still in the threads' cells.
    uint64_t count;
    stats::Sum total_ns;
};

// With LATMET_DISABLE, the macros use the last four words.
static_assert(sizeof(Metric) <= sizeof(latmet_metric_) - 4 * sizeof(uint64_t));

// The host's start variable holds the time plus one, so that zero means that no call is open.
inline uint64_t load_start(const void *start) {
    uint64_t word;
    memcpy(&word, start, sizeof word);
    return word;
}

inline void store_start(void *start, uint64_t word) {
    memcpy(start, &word, sizeof word);
}

// The arguments of an end.
struct LatencyEnd {
    Metric &metric;
    void *start;
    uint64_t interval_ns;
    latmet_closed_fn_ *closed;
};

void start_any_latency(Metric &metric, void *start, const char *name);
// A quicker slow path, for a closed cell whose row is on and has `cause=on`.
void start_with_cause(store::Thread &thread, store::LatencyCell &cell, void *start);
latmet_latency_bits_ end_any_latency(const LatencyEnd &end, uint64_t now_ns, uintptr_t stack);

[[gnu::always_inline]] inline store::LatencyCell *cell_of(const store::Thread &thread,
                                                          const Metric &metric) {
    return thread.latency_cells.find(metric.index.load_relaxed());
}

// A thread has cells only once timing has begun in this process, so this need not check for that.
[[gnu::always_inline]] inline void start_latency(Metric &metric, void *start, const char *name) {
    store::Thread &thread = *store::own_state;
    store::LatencyCell *cell = thread.last_latency_cell;
    if (cell->index != metric.index.load_relaxed()) {
        if ((cell = cell_of(thread, metric)) == nullptr) [[unlikely]]
            return start_any_latency(metric, start, name);
        thread.last_latency_cell = cell;
    }
    if (name == nullptr || cell->call.generation.load_as_writer() != 0) [[unlikely]]
        return start_any_latency(metric, start, name);
    if (const store::Row &row = *cell->call.row.load_as_writer();
        row.start_work.load_relaxed() > thread.start_work_done) [[unlikely]] {
        if (!row.cause.load_relaxed() || !row.enabled.load_relaxed() || load_start(start) != 0)
            return start_any_latency(metric, start, name);
        return start_with_cause(thread, *cell, start);
    }
    const uint64_t now_ns = os::now();
    cell->call.open(now_ns + 1, now_ns);
    store_start(start, now_ns + 1);
}

[[gnu::always_inline]] inline latmet_latency_bits_ end_latency(const LatencyEnd &end) {
    const uint64_t now_ns = os::now();
    const store::Thread &thread = *store::own_state;
    store::LatencyCell *cell = thread.last_latency_cell;
    if (cell->index != end.metric.index.load_relaxed() ||
        cell->call.generation.load_as_writer() == 0 || cell->interval_ns != end.interval_ns ||
        now_ns >= cell->closes_ns) [[unlikely]]
        return end_any_latency(end, now_ns, callers_stack());
    const uint64_t ns = now_ns - cell->call.start_ns.load_as_writer();
    store::Node &scope = thread.tree.innermost();
    store::Node &node = *cell->node;
    if (node.parent.load_as_writer() != &scope || !is_ordinary(node, {ns, now_ns}) ||
        scope.has_step_since(now_ns - ns)) [[unlikely]]
        return end_any_latency(end, now_ns, callers_stack());
    store_start(end.start, 0);
    cell->call.ended_ns.store_relaxed(now_ns);
    cell->call.close();
    cell->sums.add(ns);
    book_ordinary_timer(node, scope, {ns, now_ns}, ns);
    return {ns, 0};
}

} // namespace latmet::timers
