// LATMET_WATCH_TIMERS: a classic timer is an open call, under its function's name, while it runs.
#pragma once

#include "timers/jumps.hpp"
#include "timers/timer.hpp"

namespace latmet::timers {

void start_any_watched_timer(latmet_timer_ &timer, store::Site *function, uintptr_t stack);

// Opens the watch that is on top. Its generation is made from its start.
[[gnu::always_inline]] inline void open_watch(store::Watch &watch, uint64_t now_ns) {
    watch.call.open(now_ns + 1, now_ns);
}

[[gnu::always_inline]] inline void start_watched_timer(latmet_timer_ &timer,
                                                       store::Site *function) {
    const store::StackPosition here{reinterpret_cast<uintptr_t>(&timer), callers_stack()};
    store::Thread &thread = *store::own_state;
    const store::Watch &top = thread.watches.top();
    store::Node &scope = thread.tree.innermost();
    store::Watch *watch = top.inner.load_as_writer();
    // Acquire: pairs with find_or_add_row.
    store::Row *row = function != nullptr ? function->row.load_acquire() : nullptr;
    if (watch == nullptr || row == nullptr || here.stack >= top.position.stack ||
        here.stack > scope.position.stack || !row->starts_plainly.load_relaxed() ||
        store::any_cause.load_relaxed()) [[unlikely]]
        return start_any_watched_timer(timer, function, here.stack);
    thread.watches.push(*watch, *row, here, scope);
    baseline_of(timer).thread = 0;
    const uint64_t now_ns = os::now();
    open_watch(*watch, now_ns);
    note_start(timer, now_ns);
}

} // namespace latmet::timers
