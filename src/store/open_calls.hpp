// Visits the open calls of one thread or of the whole process, without stopping any thread.
#pragma once

#include "store/row.hpp"
#include "store/span_slots.hpp"

namespace latmet::store {

// Each returns false if no call is open there, or if it ended while it was being read.
bool read_call(Node &scope, Thread &owner, CallView &call);
bool read_call(Watch &timer, Thread &owner, CallView &call);
bool read_call(LatencyCell &timer, Thread &owner, CallView &call);
bool read_call(SpanSlot &span, CallView &call);

// Calls `visit(call)` for a thread's scopes and watched timers, outermost first. The two kinds are
// kept apart, so they are merged here by their start times.
template <class Visit>
void for_each_nested_call(Thread &thread, Visit visit) {
    Watch *watch = thread.watches.first();
    const auto visit_watches_before = [&](uint64_t start_ns) {
        // Acquire: pairs with Watches::make_room.
        for (CallView call; watch != nullptr; watch = watch->inner.load_acquire()) {
            if (!read_call(*watch, thread, call))
                continue;
            if (call.start_ns >= start_ns)
                return;
            visit(call);
        }
    };
    Node *nodes[max_scope_depth];
    size_t depth = thread.tree.list_open_scopes(nodes);
    for (CallView call; depth > 0;) {
        if (!read_call(*nodes[--depth], thread, call))
            continue;
        visit_watches_before(call.start_ns);
        visit(call);
    }
    visit_watches_before(never);
}

template <class Visit>
void for_each_latency_call(Thread &thread, Visit visit) {
    CallView call;
    // Acquire: pairs with add_cell in timers/latency.cpp.
    for (LatencyCell *cell = thread.first_latency_cell.load_acquire(); cell != nullptr;
         cell = cell->next_in_thread) {
        if (read_call(*cell, thread, call))
            visit(call);
    }
}

// Visits every open call of one thread. Spans belong to no thread.
template <class Visit>
void for_each_call_of(Thread &thread, Visit visit) {
    for_each_latency_call(thread, visit);
    for_each_nested_call(thread, visit);
}

// Calls `visit(call, is_nested)` for every open call. Scopes and watched timers are nested, and
// those of one thread come together, outermost first.
template <class Visit>
void for_each_open_call(Visit visit) {
    for (Thread *thread = first_thread(); thread != nullptr; thread = thread->next) {
        for_each_nested_call(*thread, [&](const CallView &call) { visit(call, true); });
        for_each_latency_call(*thread, [&](const CallView &call) { visit(call, false); });
    }
    CallView span;
    for (uint32_t number = 1, count = span_slot_count(); number <= count; number++) {
        if (read_call(span_slot(number), span))
            visit(span, false);
    }
}

// Returns null if that thread has timed nothing.
Thread *thread_with_id(uint32_t id);

// Of the thread's open calls that began no later than `time_ns`, returns the one that began last.
// Its `row` is null if there is none.
CallView innermost_call_of(Thread &thread, uint64_t time_ns = never);
Text innermost_path_of(Thread &thread);

// The label of the nearest enclosing scope that has one.
Label enclosing_label_of(const CallView &call, const Row **row_of_scope = nullptr);
// The call's own trace ID, or else that of the nearest enclosing scope that has one.
TraceId trace_of(const CallView &call);

} // namespace latmet::store
