// Scopes: the calls that nest. Each open one is a node of its thread's tree.
#pragma once

#include "latmet/latmet.h"
#include "store/first_call.hpp"
#include "timers/baseline.hpp"
#include "timers/call.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// The words of a latmet_scope_, which is the host's variable. None is a pointer, because C lets a
// goto skip a scope's start and still run its end, with leftovers in the variable.
//
// Usually only the token is used: it is the generation of the scope's node, which is even. A scope
// that is switched off or past a bound has no node, and is called unlisted. Its token is odd, or 0
// if its end has nothing to do.
enum { scope_token, scope_outer_generation, scope_limit_ns, scope_row, scope_start_ns };

[[gnu::cold]] void begin_any_scope(latmet_scope_ &scope, store::Site *site, uint64_t limit_ns,
                                   uintptr_t stack);
// The slow paths of an end: for a scope that is not the innermost node, and for one that is.
void end_other_scope(latmet_scope_ &scope, uintptr_t stack);
void end_innermost_scope(store::Thread &thread, uint64_t now_ns, uintptr_t stack);

// Counts an unlisted scope in its outer node. The token keeps the old count, and the end restores
// that rather than subtracting one, so a longjmp over inner scopes cannot leave the count wrong.
[[gnu::always_inline]] inline void begin_unlisted(latmet_scope_ &scope, store::Node &outer) {
    scope.private_[scope_token] = 0;
    if (outer.depth == 0)
        return;
    scope.private_[scope_token] = uint64_t{outer.with_extras().unlisted++} << 1 | 1;
    scope.private_[scope_outer_generation] = outer.call.generation.load_relaxed();
    scope.private_[scope_row] = 0;
}

// Does all of a start but read the clock. That comes last, so that this work is no part of the
// call.
[[gnu::always_inline]] inline void enter_scope(latmet_scope_ &scope, store::Thread &thread,
                                               store::Node &node, uint64_t limit_ns,
                                               uintptr_t stack) {
    scope.private_[scope_token] = thread.new_generation();
    node.inside = 0;
    node.position = {reinterpret_cast<uintptr_t>(&scope), stack};
    node.call.below_limit_ns.store_release(limit_ns - 1); // as in CallSlot::open
    thread.tree.enter(node);
}

// The slow path for the rest of the start. It takes a baseline if the row wants one.
void open_scope(latmet_scope_ &scope, store::Thread &thread, store::Node &node);

[[gnu::always_inline]] inline void begin_scope(latmet_scope_ &scope, store::Site *site,
                                               uint64_t limit_ns) {
    const uintptr_t stack = callers_stack();
    store::Thread &thread = *store::own_state;
    store::Node &outer = thread.tree.innermost();
    store::Node *node =
        site != nullptr ? thread.tree.find(outer, *site, store::Kind::scope) : nullptr;
    // A call from above the outer scope's frame has jumped out of it.
    if (node == nullptr || stack > outer.position.stack) [[unlikely]]
        return begin_any_scope(scope, site, limit_ns, stack);
    const store::Row &row = *node->call.row.load_as_writer();
    if (row.start_work.load_relaxed() > thread.start_work_done) [[unlikely]] {
        if (!row.enabled.load_relaxed())
            return begin_unlisted(scope, outer);
        if (store::starts_are_watched.load_relaxed())
            return begin_any_scope(scope, site, limit_ns, stack);
        enter_scope(scope, thread, *node, limit_ns, stack);
        return open_scope(scope, thread, *node);
    }
    enter_scope(scope, thread, *node, limit_ns, stack);
    const uint64_t now_ns = os::now();
    node->call.open(scope.private_[scope_token], now_ns);
}

[[gnu::always_inline]] inline void end_scope(latmet_scope_ &scope) {
    store::Thread &thread = *store::own_state;
    store::Node &node = thread.tree.innermost();
    if (node.call.generation.load_as_writer() != scope.private_[scope_token]) [[unlikely]]
        return end_other_scope(scope, callers_stack());
    const uint64_t now_ns = os::now();
    const Timing timing{now_ns - node.call.start_ns.load_as_writer(), now_ns,
                        node.call.limit_in_code_ns()};
    // If the call has a label or another extra, the top bit of `inside` is set, so the test below
    // fails.
    const uint64_t nested_ns = node.inside;
    if (!is_ordinary(node, timing) || nested_ns > timing.ns) [[unlikely]]
        return end_innermost_scope(thread, now_ns, callers_stack());
    store::Cell &cell = *node.cell;
    store::Node &outer = *node.parent.load_as_writer();
    node.call.ended_ns.store_relaxed(now_ns);
    thread.tree.leave_plain(node, outer);
    outer.inside += timing.ns;
    outer.last_step_end_ns = now_ns;
    node.add_step(outer, timing.ns);
    cell.enqueue(timing.ns, nested_ns);
}

// Returns the scope that a label, a trace ID or a failure is meant for. That is the innermost
// scope, or null if that one is unlisted or there is none.
store::Node *scope_in_hand(uintptr_t stack);
void label_scope(store::Node &scope, const store::Label &label);
void trace_scope(store::Node &scope, const store::TraceId &id);

} // namespace latmet::timers
