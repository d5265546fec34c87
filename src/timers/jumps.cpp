#include "timers/jumps.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "os/health.hpp"
#include "report/abandoned.hpp"

#include <unistd.h>

namespace latmet::timers {
namespace {

// A longjmp makes latmet discard scopes, and a goto over a scope's start gives a stray end. A
// process that shows both signs is probably suspending a coroutine or a fiber inside a scope.
enum : uint32_t { any_discarded = 1, any_stray_end = 2, both_signs = 3 };
constinit os::Atomic<uint32_t> signs;

// A call from far above an open scope has two explanations, which addresses cannot tell apart. The
// host has jumped out of the scope, or the scope is round a switch to a fiber whose stack is a
// local array. The first such scope is kept open, and its fate settles the question for the
// process.
enum : uint32_t { unexplained, from_jumps, from_fibers };
constinit os::Atomic<uint32_t> far_calls;
// The generation of the scope that this thread is keeping open to find out, or 0.
constinit thread_local uint64_t doubted_generation;

// A fiber that calls latmet has at least this much stack left, so anything nearer is a jump.
constexpr uintptr_t least_fiber_room = uintptr_t{8} * 1024;
// A scope that was jumped out of would otherwise stay open for good.
constexpr uint64_t longest_doubt_ns = second;

void note_sign(uint32_t sign) {
    os::health.misuse.add_fetch(1);
    for (uint32_t seen = signs.load_relaxed(); (seen & sign) == 0; seen = signs.load_relaxed()) {
        if (signs.compare_exchange(seen, seen | sign) && (seen | sign) == both_signs) {
            far_calls.store_relaxed(from_fibers);
            log::post_trouble("scopes end out of turn", {},
                              "a coroutine or fiber seems to be suspended inside one, so calls are "
                              "lost or in wrong rows; use a span there, as in LATMET_BEGIN(3)");
        }
    }
}

// Whether the call's variable is on the stack. A coroutine keeps its variables on the heap, and a
// sanitizer may do so too.
bool is_on_stack(store::StackPosition position) {
    constexpr uintptr_t largest_frame = uintptr_t{8} << 20;
    return position.variable - position.stack < largest_frame;
}

// In every thread but the main one, libc keeps errno at the top of the stack. So a call from above
// errno comes from a fiber's stack, and not from an outer frame.
bool has_left_own_stack(const store::Thread &thread, store::StackPosition then,
                        store::StackPosition here) {
    constexpr uintptr_t largest_stack = uintptr_t{1} << 30;
    const auto top = reinterpret_cast<uintptr_t>(&errno);
    const bool began_on_own_stack = top - then.stack < largest_stack;
    const bool is_above_own_stack = here.stack > top;
    return began_on_own_stack && is_above_own_stack &&
           thread.id.load_relaxed() != static_cast<uint32_t>(getpid());
}

// How far `here` is above the frame of a call that began at `then`, or 0 if it is not above it.
uintptr_t height_above(store::StackPosition then, store::StackPosition here) {
    // A function's stack pointer varies a little, as it pushes arguments.
    constexpr uintptr_t slack = 512;
    const uintptr_t frame = is_on_stack(then) ? then.variable : then.stack + slack;
    return here.stack > frame ? here.stack - frame : 0;
}

// Whether a call from `here` suggests that the host has left the call that began at `then`.
bool is_gone(const store::Thread &thread, store::StackPosition then, store::StackPosition here) {
    const bool variable_is_reused = is_on_stack(then) && then.variable == here.variable;
    return variable_is_reused ||
           (height_above(then, here) != 0 && !has_left_own_stack(thread, then, here));
}

bool has_open_scope(const store::Thread &thread, uint64_t generation) {
    const store::Node *node = &thread.tree.innermost();
    while (node->depth != 0 && node->call.generation.load_relaxed() != generation)
        node = node->parent.load_relaxed();
    return node->depth != 0;
}

// Decides whether to keep a scope open although a call has come from far above it.
bool may_be_round_fibers(const store::Thread &thread, const store::Node &scope) {
    // Discarding the doubted scope would have settled the question, so if it has gone, it ended.
    if (doubted_generation != 0 && !has_open_scope(thread, doubted_generation))
        far_calls.compare_exchange(unexplained, from_fibers);
    if (far_calls.load_relaxed() != unexplained)
        return far_calls.load_relaxed() == from_fibers;
    doubted_generation = scope.call.generation.load_relaxed();
    return saturating_subtract(os::now(), scope.call.start_ns.load_relaxed()) < longest_doubt_ns;
}

// Returns the outermost scope that a call from `here` shows to have been left, or null.
const store::Node *outermost_gone_scope(const store::Thread &thread, store::StackPosition here) {
    const store::Node *surely_gone = nullptr;
    const store::Node *outermost = nullptr;
    for (const store::Node *node = &thread.tree.innermost(); node->depth != 0;
         node = node->parent.load_relaxed()) {
        if (!is_gone(thread, node->position, here))
            continue;
        outermost = node;
        if (height_above(node->position, here) < least_fiber_room)
            surely_gone = node;
    }
    const bool is_in_doubt = outermost != surely_gone;
    return is_in_doubt && may_be_round_fibers(thread, *outermost) ? surely_gone : outermost;
}

bool close_gone_watches(store::Thread &thread, store::StackPosition here) {
    bool any = false;
    for (store::Watch *watch = &thread.watches.top(); watch->depth != 0; watch = watch->outer) {
        if (watch->call.is_open() && is_gone(thread, watch->position, here)) {
            report::abandon(*watch, thread);
            thread.watches.close(*watch);
            any = true;
        }
    }
    return any;
}

} // namespace

void close_watches_left(store::Thread &thread, store::StackPosition here) {
    if (close_gone_watches(thread, here)) {
        os::health.misuse.add_fetch(1);
        log::flush();
    }
}

void notice_jumps(store::Thread &thread, store::StackPosition here) {
    // The watched timers go first. An open one puts its own stack pointer in its scope's node, and
    // closing it restores the scope's.
    const bool any_watch = close_gone_watches(thread, here);
    const store::Node *gone = outermost_gone_scope(thread, here);
    if (gone != nullptr)
        discard_scopes_inside(thread, *gone->parent.load_relaxed());
    else if (any_watch)
        os::health.misuse.add_fetch(1);
    if (gone != nullptr || any_watch)
        log::flush();
}

void discard_scopes_inside(store::Thread &thread, const store::Node &scope) {
    if (&thread.tree.innermost() == &scope)
        return;
    // None is closed yet, so that the time in an idle scope still excuses those round it.
    for (store::Node *node = &thread.tree.innermost(); node != &scope;
         node = node->parent.load_relaxed())
        report::abandon(*node, thread);
    while (&thread.tree.innermost() != &scope) {
        if (thread.tree.innermost().call.generation.load_relaxed() == doubted_generation)
            far_calls.compare_exchange(unexplained, from_jumps);
        thread.tree.leave();
    }
    // One of them may have been the wait for a named lock, which the host is now free to unmap.
    thread.lock_wait.end();
    note_sign(any_discarded);
}

void note_stray_end() {
    note_sign(any_stray_end);
    log::flush();
}

} // namespace latmet::timers
