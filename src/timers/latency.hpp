// Latency timers and their rolling averages. Each thread adds to a lane of its own, and the call
// that closes an interval collects from all of them.
#pragma once

#include "latmet/timers.h"
#include "store/first_call.hpp"
#include "timers/call.hpp"
#include "timers/cause.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// The private part of a latency_metric_t. It is the caller's memory and may vanish at any time, so
// nothing points to it. A lock chosen by its address guards all but the atomics.
struct [[gnu::may_alias]] Metric {
    os::Atomic<uint64_t> interval_began_ns;
    os::Atomic<uint32_t> index;           // of its lanes; 0 where it has none
    os::Atomic<uint32_t> fork_generation; // in which it was begun; 0 before that
    os::Atomic<store::Site *> site;
    store::Lane *lanes;
    // The open interval's calls that are in no lane.
    uint64_t count;
    stats::Sum total_ns;
};

// The compiled-out macros use the last four words.
static_assert(sizeof(Metric) <= sizeof(latmet_metric_) - 4 * sizeof(uint64_t));

// The caller's start variable holds the time plus one, so that zero means no call.
inline uint64_t load_start(const void *start) {
    uint64_t word;
    memcpy(&word, start, sizeof word);
    return word;
}

inline void store_start(void *start, uint64_t word) {
    memcpy(start, &word, sizeof word);
}

[[gnu::cold]] void start_any_latency(Metric &metric, void *start, const char *name);
[[gnu::cold]] latmet_latency_ end_any_latency(Metric &metric, void *start, uint64_t now_ns,
                                              uint64_t interval_ns, latmet_closed_fn_ *closed,
                                              uintptr_t stack);
// Not marked cold, or GCC 12 takes all of end_latency for cold too.
void book_any_lane_call(const store::Lane &lane, uint64_t generation, uint64_t ns, uint64_t now_ns,
                        uintptr_t stack);

[[gnu::always_inline]] inline store::Lane *lane_of(const store::Thread *thread,
                                                   const Metric &metric) {
    return thread != nullptr ? thread->lanes.find(metric.index.get()) : nullptr;
}

// Gives the time of the start. The call is not open if its row is switched off.
[[gnu::always_inline]] inline uint64_t open_lane(store::Thread &thread, store::Lane &lane) {
    uint64_t now_ns = os::now();
    const store::Row &row = *lane.call.row.get();
    lane.baseline.thread = 0;
    if (!row.starts_plainly.get()) [[unlikely]] {
        if (!row.enabled.get())
            return now_ns;
        now_ns = take_baseline(thread, lane.baseline, now_ns);
    }
    lane.call.open(thread.new_generation(), now_ns);
    return now_ns;
}

// A thread has a lane only after it has begun timing, in this process.
[[gnu::always_inline]] inline void start_latency(Metric &metric, void *start, const char *name) {
    store::Thread *thread = store::current_thread;
    store::Lane *lane = lane_of(thread, metric);
    if (name == nullptr || lane == nullptr ||
        (load_start(start) | lane->call.generation.get()) != 0) [[unlikely]]
        return start_any_latency(metric, start, name);
    store_start(start, open_lane(*thread, *lane) + 1);
}

[[gnu::always_inline]] inline latmet_latency_
end_latency(Metric &metric, void *start, uint64_t interval_ns, latmet_closed_fn_ *closed) {
    const uint64_t now_ns = os::now();
    store::Thread *thread = store::current_thread;
    store::Lane *lane = lane_of(thread, metric);
    const uint64_t start_ns = load_start(start) - 1;
    if (lane == nullptr || start_ns == never || now_ns < start_ns ||
        interval_ns != lane->interval_ns || now_ns - metric.interval_began_ns.get() >= interval_ns)
        [[unlikely]]
        return end_any_latency(metric, start, now_ns, interval_ns, closed, callers_stack());
    const uint64_t ns = now_ns - start_ns;
    store_start(start, 0);
    lane->total_ns.change([&](size_t, uint64_t sum) { return sum + ns; });
    if (!lane->call.is_open()) [[unlikely]]
        return {ns, 0};
    const uint64_t generation = lane->call.generation.get();
    lane->call.close();
    if (!book_ordinary_call(*thread, *lane->site, {ns, now_ns}, false)) [[unlikely]]
        book_any_lane_call(*lane, generation, ns, now_ns, callers_stack());
    return {ns, 0};
}

} // namespace latmet::timers
