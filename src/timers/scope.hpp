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
void end_other_scope(latmet_scope_ &scope, uintptr_t stack);
void end_innermost_scope(store::Thread &thread, uint64_t now_ns, uintptr_t stack);

// For a scope with no node. It keeps the count that it found, so that a jump cannot upset that.
[[gnu::always_inline]] inline void begin_unlisted(latmet_scope_ &scope, store::Node &outer) {
    scope.private_[scope_token] = 0;
    if (outer.depth == 0)
        return;
    scope.private_[scope_token] = uint64_t{outer.with_extras().unlisted++} << 1 | 1;
    scope.private_[scope_outer_generation] = outer.call.generation.load_relaxed();
    scope.private_[scope_row] = 0;
}

// All but the time, which comes last so that none of this is part of the call.
[[gnu::always_inline]] inline void enter_scope(latmet_scope_ &scope, store::Thread &thread,
                                               store::Node &node, uint64_t limit_ns,
                                               uintptr_t stack) {
    scope.private_[scope_token] = thread.new_generation();
    node.inside = 0;
    node.position = {reinterpret_cast<uintptr_t>(&scope), stack};
    node.call.below_limit_ns.store_release(limit_ns - 1); // as in CallSlot::open
    thread.tree.enter(node);
}

// The time, after a baseline if the row wants one.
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
    if (!row.starts_plainly.load_relaxed()) [[unlikely]] {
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
    // With any extra, `inside` is larger than a usual duration.
    const uint64_t nested_ns = node.inside;
    if (!is_ordinary(node, timing) || nested_ns > timing.ns) [[unlikely]]
        return end_innermost_scope(thread, now_ns, callers_stack());
    store::Cell &cell = *node.cell;
    store::Node &outer = *node.parent.load_as_writer();
    thread.tree.leave_plain(node, outer);
    outer.inside += timing.ns;
    node.add_step(outer, timing.ns);
    cell.enqueue(timing.ns, nested_ns);
}

// The innermost scope, unless that has no node. Null outside every scope.
store::Node *scope_in_hand(uintptr_t stack);
void label_scope(store::Node &scope, const store::Label &label);

} // namespace latmet::timers
