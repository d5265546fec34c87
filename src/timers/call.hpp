// Books a finished call, which means adding it to its row. Every kind of timer ends here.
//
// Most calls are ordinary: they are not slow, have not failed, and make no line due. The inline
// fast path books those with no lock, no allocation, and no write outside the thread's own memory.
// Any other call becomes a FinishedCall, and takes the slow path in call.cpp.
#pragma once

#include "os/health.hpp"
#include "store/row.hpp"
#include "store/slow_calls.hpp"
#include "store/thread.hpp"

namespace latmet::timers {

// A fast path passes a slow path a copy of this, so that it can keep its own in registers.
struct Timing {
    uint64_t ns = 0;
    uint64_t end_ns = 0;
    uint64_t limit_in_code_ns = 0; // 0 for none
    uint64_t nested_ns = 0;        // the time in the scopes directly inside it, or in its stages

    uint64_t start_ns() const { return end_ns - ns; }
};

// How a call's duration relates to the thread that books it.
enum class Extent : uint8_t {
    recorded, // it was measured elsewhere, and need not have just ended
    span,     // it has just ended, but may have run on any threads
    thread,   // it has just ended, and ran on this thread throughout
};

struct FinishedCall {
    Timing timing;
    Extent extent = Extent::recorded;
    // The timer sets what it knows, such as `label` and `failed`. If the call is slow, the rest are
    // added, and these become its line and its entry in snapshots.
    store::KeptSlowCall facts{};
    uint64_t idle_ns = 0;     // the part of it that counts towards no limit
    uint32_t loop_thread = 0; // for a span with `loop=on` and its stages: the thread that began it
    os::Usage baseline{};     // for `cause`; its `thread` is 0 if there is none
    uint64_t began_wall_ns = 0;           // 0 to work it out from the duration
    const char *name_as_passed = nullptr; // a classic timer's `from`, which its line shows

    uint64_t busy_ns() const { return saturating_subtract(timing.ns, idle_ns); }
};

// A clock that ran backwards gives 0, and counts as misuse.
inline uint64_t duration_between(uint64_t start_ns, uint64_t end_ns) {
    if (end_ns >= start_ns) [[likely]]
        return end_ns - start_ns;
    os::health.misuse.add_fetch(1);
    return 0;
}

// Whether the row has nothing special to do for this call. If the clock ran backwards, the duration
// is huge, so that call is not ordinary either.
[[gnu::always_inline]] inline bool is_ordinary(const store::Row &row, const Timing &timing) {
    return timing.ns <= timing.limit_in_code_ns - 1 && row.unusual_from_ns.exceeds(timing.ns) &&
           row.due_ns.exceeds(timing.end_ns);
}

[[gnu::always_inline]] inline bool is_ordinary(const store::Node &node, const Timing &timing) {
    return node.cell->is_usual(timing.ns) && is_ordinary(*node.call.row.load_as_writer(), timing);
}

// A flat call is one of any kind but a scope. This returns its node under the innermost scope, or
// null if the call is not ordinary.
[[gnu::always_inline]] inline store::Node *node_for_ordinary(const store::Tree &tree,
                                                             const store::Site &site,
                                                             const Timing &timing, bool labelled) {
    store::Node *node = tree.find(tree.innermost(), site, store::Kind::flat);
    if (node == nullptr || !is_ordinary(*node, timing) ||
        (labelled && timing.ns >= node->call.row.load_as_writer()->slowest_from_ns.load_relaxed()))
        [[unlikely]]
        return nullptr;
    return node;
}

// The fast path of a span or a recorded duration. It returns false, having done nothing, if the
// call is not ordinary. Then pass the call to book_flat_call.
[[gnu::always_inline]] inline bool try_to_book(const store::Tree &tree, const store::Site &site,
                                               const Timing &timing, bool labelled) {
    const store::Node &scope = tree.innermost();
    store::Node *node = node_for_ordinary(tree, site, timing, labelled);
    if (node == nullptr)
        return false;
    node->add_step(scope, timing.ns);
    node->cell->enqueue(timing.ns, timing.nested_ns);
    return true;
}

// Books an ordinary call of a classic or latency timer. Its step is the whole call, unless the
// scope has had another step since the call began.
[[gnu::always_inline]] inline void book_ordinary_timer(store::Node &node, store::Node &scope,
                                                       const Timing &timing, uint64_t step_ns) {
    node.add_timer_step(scope, step_ns, timing.start_ns(), timing.end_ns);
    node.cell->enqueue(timing.ns, 0);
}

// Like try_to_book, for such a timer on the caller's thread.
bool try_to_book_any_timer(const store::Site &site, const Timing &timing, bool labelled);

// Forces a fast path to keep its arguments on the stack. That takes fewer instructions than saving
// registers round the call that reads the clock.
template <class Arguments>
[[gnu::always_inline]] inline void put_on_stack(Arguments &arguments) {
    asm("" : "+m"(arguments));
}

// These two may call the host's logger, which may use timers itself. So close the call first, and
// hold no lock. `row` is the site's row, or `(other)`. `stack` comes from callers_stack.
void book_flat_call(store::Site &site, store::Row &row, FinishedCall &call, uintptr_t stack);
// `node` may be null. If not, it is given the row's cell, so that its next call can be ordinary.
void book_any_call(store::Row &row, store::Node *node, FinishedCall &call);

// The part of book_any_call that adds to the row's figures and to its slowest labelled calls.
void add_to_statistics(store::Row &row, store::Node *node, const FinishedCall &call);

// The slow path for a duration that was measured elsewhere.
[[gnu::cold]] void book_any_duration(store::Site &site, uint64_t ns, bool failed, uintptr_t stack);

} // namespace latmet::timers
