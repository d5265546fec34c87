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

// What only a slow, a labelled or a failed call needs.
struct Particulars {
    store::Label label{};
    const char *name_as_passed = nullptr; // if set, the slow line has this, and no label
    uint64_t began_wall_ns = 0;           // 0 to work it out
    os::Usage baseline{};
    const store::CallSlot *call = nullptr; // the one that has just closed, if the call was listed
    uint64_t generation = 0;               // which it had
    bool failed = false;
    bool is_span = false;

    // Only for a slow call.
    Slice<const stats::Step> steps{}; // largest first
    store::Label outer_label{};       // of the nearest scope round it that has one
    const store::Row *outer_row = nullptr;
    uint64_t id = 0;
    uint64_t parent_id = 0; // 0 outside every scope
};

// A clock that ran backwards gives 0.
inline uint64_t duration_between(uint64_t start_ns, uint64_t end_ns) {
    if (end_ns >= start_ns) [[likely]]
        return end_ns - start_ns;
    os::health.misuse.add_fetch(1);
    return 0;
}

// Whether the row has nothing to do about this call. A wrapped duration fails it too.
[[gnu::always_inline]] inline bool is_ordinary(const store::Row &row, const Timing &timing) {
    return timing.ns < row.unusual_from_ns.load_relaxed() &&
           timing.ns <= timing.limit_in_code_ns - 1 && timing.end_ns < row.due_ns.load_relaxed();
}

// The fast path of every kind but a scope is these two: no lock, no allocation, and no write
// outside the thread's own memory. If the first gives false, pass the call to book_flat_call.
[[gnu::always_inline]] inline bool is_ordinary(const store::Node &node, const Timing &timing) {
    return node.cell->is_usual(timing.ns) && is_ordinary(*node.call.row.load_as_writer(), timing);
}

[[gnu::always_inline]] inline void book_ordinary_call(store::Node &node, const store::Node &scope,
                                                      uint64_t ns) {
    node.add_step(scope, ns);
    node.cell->enqueue(ns, 0);
}

// Both, from the site. Gives false, having done nothing, if the call is not ordinary.
[[gnu::always_inline]] inline bool try_to_book(const store::Tree &tree, const store::Site &site,
                                               const Timing &timing, bool labelled) {
    const store::Node &scope = tree.innermost();
    store::Node *node = tree.find(scope, site, store::Kind::flat);
    if (node == nullptr || !is_ordinary(*node, timing) ||
        (labelled && timing.ns >= node->call.row.load_as_writer()->slowest_from_ns.load_relaxed()))
        [[unlikely]]
        return false;
    book_ordinary_call(*node, scope, timing.ns);
    return true;
}

// Makes a fast path keep these on the stack, which is cheaper than saving registers round the
// clock.
template <class Arguments>
[[gnu::always_inline]] inline void put_on_stack(Arguments &arguments) {
    asm("" : "+m"(arguments));
}

// Both may call the logger, which may use timers: so first close the call, and hold no lock.
// `row` is the site's or `(other)`. `stack` is from callers_stack.
void book_flat_call(store::Site &site, store::Row &row, const Timing &timing,
                    Particulars &particulars, uintptr_t stack);
// `node`, if there is one, gets the row's cell for its next call.
void book_any_call(store::Row &row, store::Node *node, const Timing &timing,
                   Particulars &particulars);

// For a duration that was measured elsewhere.
[[gnu::cold]] void book_any_duration(store::Site &site, uint64_t ns, bool failed, uintptr_t stack);

} // namespace latmet::timers
