#include "timers/watch.hpp"

#include "store/bounds.hpp"

namespace latmet::timers {
namespace {

// Null if the timer cannot be watched.
store::Watch *push_watch(store::Thread &thread, store::Site &function, store::StackPosition here) {
    store::Row &row = store::row_of(function);
    if (!row.enabled.load_relaxed())
        return nullptr;
    const bool is_too_deep = thread.watches.top().depth == store::max_scope_depth;
    store::Watch *watch = is_too_deep ? nullptr : thread.watches.make_room();
    if (watch != nullptr)
        thread.watches.push(*watch, row, here, thread.tree.innermost());
    else
        store::note_bound(is_too_deep ? stats::Bound::depth : stats::Bound::memory);
    return watch;
}

} // namespace

void start_any_watched_timer(latmet_timer_ &timer, store::Site *function, uintptr_t stack) {
    const store::StackPosition here{reinterpret_cast<uintptr_t>(&timer), stack};
    store::begin_timing();
    store::Thread *thread = store::this_thread();
    store::Watch *watch = nullptr;
    if (thread != nullptr && function != nullptr) {
        // A restart. After a jump, DEF_TIMERS has cleared the variable.
        store::Watch *earlier = thread->watches.find(here.variable);
        if (earlier != nullptr && is_started(timer))
            thread->watches.close(*earlier);
        notice_jumps(*thread, here);
        watch = push_watch(*thread, *function, here);
    }
    start_any_timer(timer);
    if (watch != nullptr)
        open_watch(*watch, timer.private_[timer_start_ns]);
}

} // namespace latmet::timers
