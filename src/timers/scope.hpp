// Scopes: the calls that nest. Each open one is a node of its thread's tree.
#pragma once

#include "latmet/latmet.h"
#include "store/first_call.hpp"
#include "timers/call.hpp"
#include "timers/cause.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// The first word of a latmet_scope_ is its node's generation, which is even, and the rest are
// unused. There is no pointer among them, since C lets a goto skip a scope's start and still run
// its end.
//
// A scope that is switched off or past a bound has no node. Its first word is odd, or 0 if its end
// has nothing to do.
enum { scope_token, scope_outer_generation, scope_limit_ns, scope_row, scope_start_ns };

[[gnu::cold]] void begin_any_scope(latmet_scope_ &scope, store::Site *site, uint64_t limit_ns,
                                   uintptr_t stack);
// The end of a scope that is not the innermost node, and of one that is but is not ordinary.
void end_other_scope(latmet_scope_ &scope);
void end_innermost_scope(store::Thread &thread, uint64_t now_ns);

// For a scope with no node. It keeps the count that it found, so that a jump cannot upset that.
[[gnu::always_inline]] inline void begin_unlisted(latmet_scope_ &scope, store::Node &outer) {
    scope.private_[scope_token] = 0;
    if (outer.depth == 0)
        return;
    scope.private_[scope_token] = uint64_t{outer.with_extras().unlisted++} << 1 | 1;
    scope.private_[scope_outer_generation] = outer.call.generation.get();
    scope.private_[scope_row] = 0;
}

// The clock comes last, so that none of this is part of the call.
[[gnu::always_inline]] inline void open_scope(latmet_scope_ &scope, store::Thread &thread,
                                              store::Node &node, uint64_t limit_ns, uintptr_t stack,
                                              bool wants_cause) {
    scope.private_[scope_token] = thread.new_generation();
    node.inside = 0;
    node.place = {reinterpret_cast<uintptr_t>(&scope), stack};
    node.call.below_limit_ns.release(limit_ns - 1); // as in OpenCall::open
    thread.tree.enter(node);
    uint64_t now_ns = os::now();
    node.baseline.thread = 0;
    if (wants_cause)
        now_ns = take_baseline(thread, node.baseline, now_ns);
    node.call.open(scope.private_[scope_token], now_ns);
}

[[gnu::always_inline]] inline void begin_scope(latmet_scope_ &scope, store::Site *site,
                                               uint64_t limit_ns) {
    const uintptr_t stack = callers_stack();
    store::Thread *thread = store::current_thread;
    if (thread == nullptr || site == nullptr) [[unlikely]]
        return begin_any_scope(scope, site, limit_ns, stack);
    store::Node &outer = thread->tree.innermost();
    store::Node *node = thread->tree.find(outer, *site, store::Kind::scope);
    // A call from above the outer scope's frame has jumped out of it.
    if (node == nullptr || stack > outer.place.stack) [[unlikely]]
        return begin_any_scope(scope, site, limit_ns, stack);
    const store::Row &row = *node->call.row.get();
    if (row.starts_plainly.get()) [[likely]]
        return open_scope(scope, *thread, *node, limit_ns, stack, false);
    if (!row.enabled.get())
        return begin_unlisted(scope, outer);
    if (store::starts_are_watched.get()) [[unlikely]]
        return begin_any_scope(scope, site, limit_ns, stack);
    open_scope(scope, *thread, *node, limit_ns, stack, true);
}

[[gnu::always_inline]] inline void end_scope(latmet_scope_ &scope) {
    store::Thread *thread = store::current_thread;
    if (thread == nullptr) [[unlikely]]
        return end_other_scope(scope);
    store::Node &node = thread->tree.innermost();
    if (node.call.generation.get() != scope.private_[scope_token]) [[unlikely]]
        return end_other_scope(scope);
    const uint64_t now_ns = os::now();
    const Timing timing{now_ns - node.call.start_ns.get(), now_ns, node.call.limit_in_code_ns()};
    store::Cell &cell = *node.cell;
    // With any extra, `inside` is larger than a usual duration.
    const uint64_t nested_ns = node.inside;
    if (!cell.is_usual(timing.ns) || !is_ordinary(*node.call.row.get(), timing) ||
        nested_ns > timing.ns) [[unlikely]]
        return end_innermost_scope(*thread, now_ns);
    store::Node &outer = *node.parent.get();
    thread->tree.leave_plain(node, outer);
    outer.inside += timing.ns;
    node.add_step(outer, timing.ns);
    cell.enqueue(timing.ns, nested_ns);
}

// The innermost scope, unless that has no node. Null outside every scope.
store::Node *scope_in_hand();

} // namespace latmet::timers
