// A thread's running classic timers, if the host was built with LATMET_WATCH_TIMERS. Each is a
// watch.
#pragma once

#include "store/node.hpp"

namespace latmet::store {

struct alignas(os::cache_line) Watch {
    Watch *outer = nullptr;
    os::Atomic<Watch *> inner;
    StackPosition position;
    // The scope in which the timer began, and that scope's own stack pointer. While the timer runs,
    // the scope's node has the timer's stack pointer instead. So a scope that begins after a
    // longjmp out of the timer takes the slow path, which notices the jump.
    Node *scope = nullptr;
    uintptr_t scopes_stack = 0;
    CallSlot call;
    os::Atomic<uintptr_t> call_site; // see call_sites.hpp
    Baseline baseline;
    uint32_t depth = 0;
};

// A stack of watches, which are reused and never freed. It is no part of the call tree, because a
// timer need not nest with scopes: it may end while a scope that began later is still open.
class Watches {
public:
    constexpr Watches() { outside_.position = {UINTPTR_MAX, UINTPTR_MAX}; }

    bool is_empty() const { return top_ == &outside_; }
    Watch &top() const { return *top_; }

    // `watch` is the one that make_room returns. The caller then opens its call.
    [[gnu::always_inline]] void push(Watch &watch, Row &row, StackPosition position, Node &scope) {
        watch.position = position;
        watch.scope = &scope.with_extras();
        watch.scopes_stack = scope.position.stack;
        scope.position.stack = position.stack;
        watch.call.row.store_release(&row); // as in CallSlot::open
        top_ = &watch;
    }

    // A watch that ends out of turn stays on the stack, closed, until those above it have ended.
    [[gnu::always_inline]] void close(Watch &watch) {
        watch.call.close();
        for (; !is_empty() && top_->call.generation.load_as_writer() == 0; top_ = top_->outer) {
            if (top_->scope->position.stack == top_->position.stack)
                top_->scope->position.stack = top_->scopes_stack;
        }
    }

    // Returns the unused watch above the top, or null if there is no memory.
    Watch *make_room();
    // Returns the open watch of that variable, or null.
    Watch *find(uintptr_t variable) const;
    // Returns the watch of the call that began at `start_ns` and has just ended, or null.
    const Watch *find_closed(uintptr_t variable, uint64_t start_ns) const;
    void close_all();
    // For a fork child, whose nodes are new. Every watch is given `stand_in` as its scope.
    void forget_scopes(Node &stand_in);

    // Any thread may call this. It returns the outermost watch, open or not, and `inner` leads on.
    Watch *first() const { return outside_.inner.load_acquire(); } // pairs with make_room

private:
    Watch *top_ = &outside_;
    Watch outside_;
};

} // namespace latmet::store
