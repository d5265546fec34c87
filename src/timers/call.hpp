// Books a finished call. Every kind of timer ends here.
#pragma once

#include "os/health.hpp"
#include "store/row.hpp"
#include "store/thread.hpp"

namespace latmet::timers {

// A fast path hands a slow one a copy, and so can keep its own in registers.
struct Timing {
    uint64_t ns = 0;
    uint64_t end_ns = 0;
    uint64_t limit_in_code_ns = 0; // 0 for none
    uint64_t nested_ns = 0;
};

// Timers of one row that ended directly inside a scope, during one call of it.
struct Step {
    Text name;
    uint64_t count = 0;
    uint64_t ns = 0;
};

constexpr size_t max_steps = 8;

// What only a slow or a labelled call needs.
struct Particulars {
    store::Label label;
    const char *name_as_passed = nullptr; // if set, the slow line has this, and no label
    uint64_t began_wall_ns = 0;           // 0 to work it out
    os::Usage baseline;
    const store::OpenCall *call = nullptr; // the one that has just closed, if the call was listed
    uint64_t generation = 0;               // which it had
    Slice<const Step> steps{};             // largest first
    store::Label outer_label{};            // of the nearest scope round it that has one
    uint64_t id = 0;
    uint64_t parent_id = 0; // 0 outside every scope
};

// A clock that ran backwards gives 0.
inline uint64_t duration_between(uint64_t start_ns, uint64_t end_ns) {
    if (end_ns >= start_ns) [[likely]]
        return end_ns - start_ns;
    os::health.misuse.add(1);
    return 0;
}

// The fast path: no lock, no allocation, no write outside the thread's own cell. Gives false,
// having done nothing, if the call needs more than that. Pass it to book_any_call then.
[[gnu::always_inline]] inline bool book_ordinary_call(store::Thread *thread, const store::Row &row,
                                                      const Timing &timing, bool labelled) {
    if (thread == nullptr || !row.enabled.get() || timing.end_ns >= row.due_ns.get() ||
        row.is_slow(timing.ns, timing.limit_in_code_ns) ||
        (labelled && timing.ns >= row.slowest_from_ns.get())) [[unlikely]]
        return false;
    store::Cell *cell = thread->cells.find(row.index);
    return cell != nullptr && cell->try_add(timing.ns, timing.nested_ns);
}

// It may call the logger, which may use timers: so first close the call, and hold no lock.
[[gnu::cold]] void book_any_call(store::Row &row, const Timing &timing,
                                 const Particulars &particulars);

// LATMET_RECORD. It reads the clock only if a line might be due.
void book_duration(store::Row &row, uint64_t ns);

} // namespace latmet::timers
