// A thread's running classic timers, where the host was built with LATMET_WATCH_TIMERS.
#pragma once

#include "store/node.hpp"

namespace latmet::store {

struct alignas(os::cache_line) Watch {
    Watch *outer = nullptr;
    os::Atomic<Watch *> inner;
    StackPosition position;
    // The scope that it began in. Meanwhile that has this one's stack pointer, so that a scope
    // which begins after a jump out of the timer takes the slow path.
    Node *scope = nullptr;
    uintptr_t scopes_stack = 0;
    CallSlot call;
    uint32_t depth = 0;
};

// A stack, which is no part of the tree: a timer may end before or after a scope that began later.
class Watches {
public:
    constexpr Watches() { outside_.position = {UINTPTR_MAX, UINTPTR_MAX}; }

    bool is_empty() const { return top_ == &outside_; }
    Watch &top() const { return *top_; }

    // For the one above the top. The caller then opens its call.
    [[gnu::always_inline]] void push(Watch &watch, Row &row, StackPosition position, Node &scope) {
        watch.position = position;
        watch.scope = &scope.with_extras();
        watch.scopes_stack = scope.position.stack;
        scope.position.stack = position.stack;
        watch.call.row.store_release(&row); // as in CallSlot::open
        top_ = &watch;
    }

    // One that ends out of turn stays on the stack, closed, until those above it have ended.
    [[gnu::always_inline]] void close(Watch &watch) {
        watch.call.close();
        for (; !is_empty() && top_->call.generation.load_as_writer() == 0; top_ = top_->outer) {
            if (top_->scope->position.stack == top_->position.stack)
                top_->scope->position.stack = top_->scopes_stack;
        }
    }

    // The one above the top. Null if there is no memory.
    Watch *make_room();
    // The open one of that variable, or null.
    Watch *find(uintptr_t variable) const;
    void close_all();
    // In a fork child, whose nodes are new.
    void forget_scopes(Node &stand_in);

    // From any thread: the outermost, open or not, from which `inner` leads on.
    Watch *first() const { return outside_.inner.load_acquire(); } // pairs with make_room

private:
    Watch *top_ = &outside_;
    Watch outside_;
};

} // namespace latmet::store
