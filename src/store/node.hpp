#pragma once

#include "store/call_slot.hpp"
#include "store/cell.hpp"

namespace latmet::store {

struct Site;

// Where on the host's stack a call began. It shows timers/jumps which calls were jumped out of.
struct StackPosition {
    uintptr_t variable = 0; // the address of the caller's variable
    uintptr_t stack = 0;    // the caller's stack pointer
};

struct CallSums {
    uint64_t count = 0;
    uint64_t ns = 0;
};

// A node of one thread's call tree. It stands for that thread's calls of one site directly inside
// one scope, which is its parent. A scope's node also holds the open call, since a path is open at
// most once on a thread. Other threads may read only `parent`, `call` and `awaited`.
struct alignas(os::cache_line) Node {
    // This bit is set in `inside` when the open call may have a label or one of the extras below.
    // It makes the nested time look too long, so the scope's end takes the slow path.
    static constexpr uint64_t has_extras = uint64_t{1} << 63;

    // The node's key in its tree is the sum of its parent's `inner_key`, its site's number and its
    // kind. A borrowed node has the key 0.
    uint64_t key = 0;
    uint64_t inner_key = 0;
    os::Atomic<Node *> parent;
    Cell *cell = &no_cell;
    // `step` sums this node's calls within one call of the parent, whose generation is `stamp`.
    uint64_t stamp = 0;
    CallSums step;
    uint64_t inside = 0; // the time of the scopes that have ended directly inside this call

    uint64_t last_step_end_ns = 0; // of the scopes and timers directly inside it
    StackPosition position;
    // A timer's node has no open call. Its `start_ns` is that of the first call in `step`.
    CallSlot call;
    Baseline baseline;

    // The extras, which few calls have. Set them through with_extras.
    bool failed = false;
    // How many scopes with no node are open inside this one. While there are any, a label or a
    // failure is meant for one of them, and must not be given to this call.
    uint32_t unlisted = 0;
    uint64_t id = 0;
    os::Atomic<uintptr_t> awaited; // the resource that the call is a wait for, or 0
    CallSums other_steps;          // the steps that had no node of their own

    uint32_t depth = 0;
    bool is_scope = false;
    bool is_timer = false; // it is a classic or latency timer's, and is in its parent's list
    Site *site = nullptr;
    Node *next_in_slot = nullptr;
    Node *first_child = nullptr;
    Node *next_sibling = nullptr; // in a spare node, the next spare one
    Node *first_timer = nullptr;  // among its children
    Node *next_timer = nullptr;

    bool is_borrowed() const { return key == 0; }
    uint64_t nested_ns() const { return inside & ~has_extras; }

    // Marks the open call as having extras, and returns this node.
    Node &with_extras() {
        inside |= has_extras;
        return *this;
    }

    // The sum saturates far below `has_extras`, so that the fast path's plain additions cannot
    // carry into that bit.
    void add_nested(uint64_t ns, uint64_t end_ns) {
        last_step_end_ns = end_ns;
        inside = (inside & has_extras) | lesser(saturating_add(nested_ns(), ns), has_extras / 2);
    }

    void add_other_step(uint64_t ns) {
        with_extras().other_steps = {other_steps.count + 1, saturating_add(other_steps.ns, ns)};
    }

    // Whether a timer that began at `start_ns` and ends in this scope has a step inside it.
    bool has_step_since(uint64_t start_ns) const {
        if (last_step_end_ns > start_ns) [[unlikely]]
            return depth != 0;
        return false;
    }

    // The time in this call's steps so far, apart from those that were measured elsewhere.
    uint64_t steps_ns() const {
        uint64_t ns = nested_ns();
        for (const Node *timer = first_timer; timer != nullptr; timer = timer->next_timer)
            ns += timer->is_step_of(*this) ? timer->step.ns : 0;
        return ns;
    }

    void list_timer(Node &child) {
        if (!child.is_timer) {
            child.is_timer = true;
            child.next_timer = first_timer;
            first_timer = &child;
        }
    }

    bool is_step_of(const Node &outer) const {
        return stamp == outer.call.generation.load_as_writer();
    }

    // Counts a call as a step of `outer`. Sums from an earlier call of `outer` are dropped here, so
    // that the start of a scope need not clear those of its children.
    [[gnu::always_inline]] void add_step(const Node &outer, uint64_t ns) {
        if (!is_step_of(outer))
            restart_step(outer);
        count_step(ns);
    }

    // The same for a timer. `ns` leaves out the steps inside it.
    [[gnu::always_inline]] void add_timer_step(Node &outer, uint64_t ns, uint64_t start_ns,
                                               uint64_t end_ns) {
        if (!is_step_of(outer)) {
            restart_step(outer);
            call.start_ns.store_relaxed(start_ns);
        }
        outer.last_step_end_ns = end_ns;
        count_step(ns);
    }

private:
    [[gnu::always_inline]] void restart_step(const Node &outer) {
        stamp = outer.call.generation.load_as_writer();
        step = {};
    }

    [[gnu::always_inline]] void count_step(uint64_t ns) {
        // Without this the compiler merges the additions into both branches, in more instructions.
        asm("" : "+m"(step));
        step.count++;
        step.ns += ns;
    }
};

} // namespace latmet::store
