#include "timers/jumps.hpp"

#include "log/lines.hpp"
#include "log/sink.hpp"
#include "os/health.hpp"

#include <unistd.h>

namespace latmet::timers {
namespace {

// A jump discards scopes, and a goto over one ends it out of turn. Only suspension does both.
enum : uint32_t { any_discarded = 1, any_stray_end = 2, both_signs = 3 };
constinit os::Atomic<uint32_t> signs;

void note_sign(uint32_t sign) {
    os::health.misuse.add_fetch(1);
    for (uint32_t seen = signs.load_relaxed(); (seen & sign) == 0; seen = signs.load_relaxed()) {
        if (signs.compare_exchange(seen, seen | sign) && (seen | sign) == both_signs) {
            log::post_trouble("scopes end out of turn", {},
                              "a coroutine or fiber seems to be suspended inside one, so calls are "
                              "lost or in wrong rows; use a span there, as in LATMET_BEGIN(3)");
        }
    }
}

// A coroutine keeps its variables on the heap, and so may a sanitizer.
bool is_on_stack(store::StackPosition position) {
    constexpr uintptr_t largest_frame = uintptr_t{8} << 20;
    return position.variable - position.stack < largest_frame;
}

// A thread that libc made has its own variables at the top of its stack, so what lies above that is
// a fiber's stack, and no outer frame.
bool has_left_own_stack(const store::Thread &thread, store::StackPosition then,
                        store::StackPosition here) {
    constexpr uintptr_t largest_stack = uintptr_t{1} << 30;
    const auto top = reinterpret_cast<uintptr_t>(&errno);
    return top - then.stack < largest_stack && here.stack > top &&
           thread.id.load_relaxed() != static_cast<uint32_t>(getpid());
}

bool is_gone(const store::Thread &thread, store::StackPosition then, store::StackPosition here) {
    // A function's stack pointer varies a little, as it pushes arguments.
    constexpr uintptr_t slack = 512;
    if (!is_on_stack(then))
        return here.stack > then.stack + slack && !has_left_own_stack(thread, then, here);
    return then.variable == here.variable ||
           (then.variable < here.stack && !has_left_own_stack(thread, then, here));
}

bool close_gone_watches(store::Thread &thread, store::StackPosition here) {
    bool any = false;
    for (store::Watch *watch = &thread.watches.top(); watch->depth != 0; watch = watch->outer) {
        if (watch->call.is_open() && is_gone(thread, watch->position, here)) {
            thread.watches.close(*watch);
            any = true;
        }
    }
    return any;
}

} // namespace

void close_watches_left(store::Thread &thread, store::StackPosition here) {
    if (close_gone_watches(thread, here))
        os::health.misuse.add_fetch(1);
}

void notice_jumps(store::Thread &thread, store::StackPosition here) {
    // These first, since they give their scopes' stack pointers back.
    const bool any_watch = close_gone_watches(thread, here);
    const store::Node *survivor = nullptr;
    for (const store::Node *node = &thread.tree.innermost(); node->depth != 0;
         node = node->parent.load_relaxed()) {
        if (is_gone(thread, node->position, here))
            survivor = node->parent.load_relaxed();
    }
    if (survivor != nullptr)
        discard_scopes_inside(thread, *survivor);
    else if (any_watch)
        os::health.misuse.add_fetch(1);
}

void discard_scopes_inside(store::Thread &thread, const store::Node &scope) {
    if (&thread.tree.innermost() == &scope)
        return;
    while (&thread.tree.innermost() != &scope)
        thread.tree.leave();
    // One may have been the wait for a named lock, which the host is now free to unmap.
    thread.lock_wait.end();
    note_sign(any_discarded);
}

void note_stray_end() {
    note_sign(any_stray_end);
    log::flush();
}

} // namespace latmet::timers
