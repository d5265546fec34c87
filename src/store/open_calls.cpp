#include "store/open_calls.hpp"

#include "store/call_sites.hpp"

namespace latmet::store {
namespace {

// Every load is an acquire, which pairs with a store in or before CallSlot::open.
bool read_slot(CallSlot &slot, const os::Atomic<uint32_t> &thread, CallView &call) {
    const uint64_t generation = slot.generation.load_acquire();
    Row *row = generation != 0 ? slot.row.load_acquire() : nullptr;
    if (row == nullptr)
        return false;
    const uint64_t limit_in_code_ns = slot.below_limit_ns.load_acquire() + 1;
    call = {.slot = &slot,
            .generation = generation,
            .row = row,
            .start_ns = slot.start_ns.load_acquire(),
            .thread = thread.load_acquire(),
            .limit_ns = row->effective_limit_ns(limit_in_code_ns),
            .limit_in_code_ns = limit_in_code_ns,
            .end_row = row};
    return true;
}

bool read_threads_slot(auto &holder, Thread &owner, CallView &call) {
    if (!read_slot(holder.call, owner.id, call))
        return false;
    call.owner = &owner;
    call.baseline = &holder.baseline;
    return true;
}

// The owner may be changing this word. That is harmless, since it is only a hint to the unwinder,
// which checks it. Making it atomic would cost the start of every scope an instruction.
[[gnu::no_sanitize_thread, gnu::noinline]] uintptr_t
stack_pointer_in(const StackPosition &position) {
    return *static_cast<const volatile uintptr_t *>(&position.stack);
}

} // namespace

bool read_call(Node &scope, Thread &owner, CallView &call) {
    if (!read_threads_slot(scope, owner, call))
        return false;
    call.stack_pointer = stack_pointer_in(scope.position);
    return call.is_still_open();
}

bool read_call(Watch &timer, Thread &owner, CallView &call) {
    if (!read_threads_slot(timer, owner, call))
        return false;
    call.stack_pointer = stack_pointer_in(timer.position);
    const LastEnd end = last_end_of(*call.row, timer.call_site.load_acquire());
    call.end_row = end.row;
    call.limit_in_code_ns = end.limit_in_code_ns;
    if (end.row != nullptr)
        call.limit_ns = lesser(call.limit_ns, end.row->effective_limit_ns(end.limit_in_code_ns));
    return call.is_still_open();
}

bool read_call(LatencyCell &timer, Thread &owner, CallView &call) {
    return read_threads_slot(timer, owner, call) && call.is_still_open();
}

bool read_call(SpanSlot &span, CallView &call) {
    if (!read_slot(span.call, span.thread, call))
        return false;
    call.span = &span;
    call.limit_in_code_ns = call.row->span_limit_in_code_ns.load_relaxed();
    call.limit_ns = call.row->effective_limit_ns(call.limit_in_code_ns);
    return call.is_still_open();
}

void for_each_nested_call(Thread &thread, VisitCall visit) {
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

void for_each_latency_call(Thread &thread, VisitCall visit) {
    CallView call;
    // Acquire: pairs with add_cell in timers/latency.cpp.
    for (LatencyCell *cell = thread.first_latency_cell.load_acquire(); cell != nullptr;
         cell = cell->next_in_thread) {
        if (read_call(*cell, thread, call))
            visit(call);
    }
}

void for_each_call_of(Thread &thread, VisitCall visit) {
    for_each_latency_call(thread, visit);
    for_each_nested_call(thread, visit);
}

void for_each_open_call(FunctionRef<void(const CallView &, bool)> visit) {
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

Thread *thread_with_id(uint32_t id) {
    // A contended named lock asks at every wait, so recent answers are kept. The acquire and the
    // release pair with each other.
    static constinit os::Atomic<Thread *> recent[64];
    os::Atomic<Thread *> &cached = recent[id % 64];
    Thread *thread = cached.load_acquire();
    if (thread != nullptr && thread->id.load_relaxed() == id)
        return thread;
    for (thread = first_thread(); thread != nullptr; thread = thread->next) {
        if (thread->id.load_relaxed() == id) {
            cached.store_release(thread);
            break;
        }
    }
    return thread;
}

CallView innermost_call_of(Thread &thread, uint64_t time_ns) {
    CallView innermost;
    for_each_call_of(thread, [&](const CallView &call) {
        if (call.start_ns >= innermost.start_ns && call.start_ns <= time_ns)
            innermost = call;
    });
    return innermost;
}

Text innermost_path_of(Thread &thread) {
    const Row *row = innermost_call_of(thread).row;
    return row != nullptr ? row->path : Text();
}

Label enclosing_label_of(const CallView &call, const Row **row_of_scope) {
    Label nearest;
    if (call.is_span())
        return nearest;
    bool encloses = true;
    for_each_nested_call(*call.owner, [&](const CallView &scope) {
        encloses = encloses && scope.slot != call.slot && scope.start_ns <= call.start_ns;
        if (!encloses || !scope.row->shows_labels.load_relaxed())
            return;
        const Label label = scope.slot->label.read();
        if (label.text().empty() || !scope.is_still_open())
            return;
        nearest = label;
        if (row_of_scope != nullptr)
            *row_of_scope = scope.row;
    });
    return nearest;
}

TraceId trace_of(const CallView &call) {
    TraceId nearest = call.slot->trace.read(call.generation);
    if (call.is_span() || !nearest.empty())
        return nearest;
    bool encloses = true;
    for_each_nested_call(*call.owner, [&](const CallView &scope) {
        encloses = encloses && scope.slot != call.slot && scope.start_ns <= call.start_ns;
        if (const TraceId id = scope.slot->trace.read(scope.generation); encloses && !id.empty())
            nearest = id;
    });
    return nearest;
}

} // namespace latmet::store
