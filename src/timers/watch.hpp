// With LATMET_WATCH_TIMERS, a running classic timer is an open call, under its function's name.
#pragma once

#include "timers/jumps.hpp"
#include "timers/timer.hpp"

namespace latmet::timers {

void start_any_watched_timer(latmet_timer_ &timer, store::Site *function, uintptr_t stack,
                             uintptr_t call_site);

// For a timer whose block is left with no end, as by `return`.
void leave_watched_timer(const latmet_timer_ &timer, uintptr_t stack);

// Opens the watch that was just pushed. Its start time serves as its generation.
[[gnu::always_inline]] inline void open_watch(store::Watch &watch, uintptr_t call_site,
                                              uint64_t now_ns, uint64_t flags = 0) {
    watch.call_site.store_release(call_site); // as in CallSlot::open
    watch.call.open((now_ns + 1) | flags, now_ns);
}

[[gnu::always_inline]] inline void start_watched_timer(latmet_timer_ &timer,
                                                       store::Site *function) {
    const store::StackPosition here{reinterpret_cast<uintptr_t>(&timer), callers_stack()};
    const auto call_site = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    store::Thread &thread = *store::own_state;
    const store::Watch &top = thread.watches.top();
    store::Node &scope = thread.tree.innermost();
    store::Watch *watch = top.inner.load_as_writer();
    // Acquire: pairs with find_or_add_row.
    store::Row *row = function != nullptr ? function->row.load_acquire() : nullptr;
    const bool is_first_use = watch == nullptr || row == nullptr;
    const bool may_have_jumped =
        here.stack >= top.position.stack || here.stack > scope.position.stack;
    if (is_first_use || may_have_jumped ||
        row->start_work.load_relaxed() > thread.start_work_done ||
        store::timers_start_slowly.load_relaxed()) [[unlikely]]
        return start_any_watched_timer(timer, function, here.stack, call_site);
    thread.watches.push(*watch, *row, here, scope);
    baseline_of(timer).thread = 0;
    const uint64_t now_ns = os::now();
    open_watch(*watch, call_site, now_ns);
    note_start(timer, now_ns);
}

} // namespace latmet::timers
