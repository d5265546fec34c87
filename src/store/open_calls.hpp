// Looks at every open call in the process, without stopping anyone.
#pragma once

#include "store/row.hpp"
#include "store/span_slots.hpp"

namespace latmet::store {

// Gives false if no call is open, or it ended during the look.
inline bool read_slot(CallSlot &call, const os::Atomic<uint32_t> &thread, CallView &seen) {
    // Acquire, all of them: pairs with CallSlot::open.
    const uint64_t generation = call.generation.load_acquire();
    Row *row = generation != 0 ? call.row.load_acquire() : nullptr;
    if (row == nullptr)
        return false;
    seen = {&call,
            generation,
            row,
            call.start_ns.load_acquire(),
            thread.load_acquire(),
            row->effective_limit_ns(call.below_limit_ns.load_acquire() + 1)};
    return seen.is_still_open();
}

inline bool read_slot(CallSlot &call, Thread &owner, CallView &seen) {
    const bool is_open = read_slot(call, owner.id, seen);
    seen.owner = &owner;
    return is_open;
}

// Calls `visit(sighting)` for a thread's scopes and watched timers, outermost first.
template <class Visit>
void for_each_nested_call(Thread &thread, Visit visit) {
    Watch *watch = thread.watches.first();
    const auto visit_watches_before = [&](uint64_t start_ns) {
        for (CallView seen; watch != nullptr; watch = watch->inner.load_acquire()) { // as in first
            if (!read_slot(watch->call, thread, seen))
                continue;
            if (seen.start_ns >= start_ns)
                return;
            visit(seen);
        }
    };
    Node *nodes[max_scope_depth];
    size_t depth = thread.tree.list_open_scopes(nodes);
    for (CallView seen; depth > 0;) {
        if (!read_slot(nodes[--depth]->call, thread, seen))
            continue;
        visit_watches_before(seen.start_ns);
        visit(seen);
    }
    visit_watches_before(never);
}

template <class Visit>
void for_each_latency_call(Thread &thread, Visit visit) {
    CallView seen;
    for (LatencyCell *cell = thread.first_latency_cell.load_acquire();
         cell != nullptr; // pairs with add_cell
         cell = cell->next_in_thread) {
        if (read_slot(cell->call, thread, seen))
            visit(seen);
    }
}

// Calls `visit(sighting, nest)`. A thread's scopes come outermost first, and all have that thread
// as their `nest`. Other calls have null.
template <class Visit>
void for_each_open_call(Visit visit) {
    CallView seen;
    for (Thread *thread = first_thread(); thread != nullptr; thread = thread->next) {
        for_each_nested_call(*thread, [&](const CallView &nested) { visit(nested, thread); });
        for_each_latency_call(*thread, [&](const CallView &flat) { visit(flat, nullptr); });
    }
    for (uint32_t number = 1, count = span_slot_count(); number <= count; number++) {
        SpanSlot &slot = span_slot(number);
        if (read_slot(slot.call, slot.thread, seen)) {
            seen.is_span = true;
            visit(seen, nullptr);
        }
    }
}

} // namespace latmet::store
