#pragma once

#include "store/call_slot.hpp"
#include "store/cell.hpp"

namespace latmet::store {

struct Site;

// Where in the host a call began.
struct StackPosition {
    uintptr_t variable = 0; // the address of the caller's variable
    uintptr_t stack = 0;    // the caller's stack pointer
};

struct CallSums {
    uint64_t count = 0;
    uint64_t ns = 0;
};

// One thread's calls of one site, directly inside one of its scopes. For a scope it is also the
// open call, since a path is open at most once on a thread. Only `parent` and `call` are for other
// threads to read.
struct alignas(os::cache_line) Node {
    // Set in `inside` when one of the extras below, or the label, is not at rest.
    static constexpr uint64_t has_extras = uint64_t{1} << 63;

    uint64_t key = 0; // its parent's `inner_key`, its site's number and its kind; 0 if borrowed
    uint64_t inner_key = 0; // what its children's keys start from
    os::Atomic<Node *> parent;
    Cell *cell = &no_cell;
    // Its share of the parent's call that had this generation.
    uint64_t stamp = 0;
    CallSums step;
    uint64_t inside = 0; // the time of the scopes that have ended directly inside this call

    StackPosition position;
    CallSlot call;
    os::Usage baseline;

    // The extras.
    bool failed = false;
    // Open scopes inside this one that have no node, so that their labels do not land here.
    uint32_t unlisted = 0;
    uint64_t id = 0;
    CallSums other_steps; // those that had no node of their own

    uint32_t depth = 0;
    Site *site = nullptr;
    Node *next_in_slot = nullptr;
    Node *first_child = nullptr;
    Node *next_sibling = nullptr; // or the next spare one

    bool is_borrowed() const { return key == 0; }
    uint64_t nested_ns() const { return inside & ~has_extras; }

    // Gives the node, for setting an extra.
    Node &with_extras() {
        inside |= has_extras;
        return *this;
    }

    // It stops well short of the flag, which the fast path then cannot carry into.
    void add_nested(uint64_t ns) {
        inside = (inside & has_extras) | lesser(saturating_add(nested_ns(), ns), has_extras / 2);
    }

    void add_other_step(uint64_t ns) {
        with_extras().other_steps = {other_steps.count + 1, saturating_add(other_steps.ns, ns)};
    }

    // The stamp tells whether the sums are of an earlier call, so no scope's start clears any.
    [[gnu::always_inline]] void add_step(const Node &outer, uint64_t ns) {
        if (stamp != outer.call.generation.load_as_writer()) {
            stamp = outer.call.generation.load_as_writer();
            step = {};
        }
        // Or the compiler would share the additions between the branches, in more instructions.
        asm("" : "+m"(step));
        step.count++;
        step.ns += ns;
    }
};

} // namespace latmet::store
