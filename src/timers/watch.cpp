#include "timers/watch.hpp"

#include "log/sink.hpp"
#include "report/abandoned.hpp"
#include "store/bounds.hpp"

namespace latmet::timers {
namespace {

// Returns null if the timer cannot be watched.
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

void abandon_watch(store::Thread &thread, const latmet_timer_ &timer) {
    store::Watch *watch = thread.watches.find(reinterpret_cast<uintptr_t>(&timer));
    if (watch == nullptr)
        return;
    const bool has_posted = report::abandon(*watch, thread);
    thread.watches.close(*watch);
    if (has_posted)
        log::flush();
}

} // namespace

void leave_watched_timer(const latmet_timer_ &timer, uintptr_t stack) {
    if (store::Thread *thread = store::thread_with_open_calls())
        abandon_watch(*thread, timer);
    end_watch(timer, stack);
}

void start_any_watched_timer(latmet_timer_ &timer, store::Site *function, uintptr_t stack,
                             uintptr_t call_site) {
    const store::StackPosition here{reinterpret_cast<uintptr_t>(&timer), stack};
    store::begin_timing();
    store::Thread *thread = store::this_thread();
    store::Watch *watch = nullptr;
    if (thread != nullptr && function != nullptr) {
        // Starting a running timer again is no misuse. A variable that is reused after a longjmp
        // differs from that, since DEF_TIMERS has cleared it. The timer is read last, because it is
        // uninitialised after a goto over DEF_TIMERS.
        if (thread->watches.find(reinterpret_cast<uintptr_t>(&timer)) != nullptr &&
            is_started(timer))
            abandon_watch(*thread, timer);
        notice_jumps(*thread, here);
        thread->prepare_for_sampling();
        store::note_watched_timer();
        watch = push_watch(*thread, *function, here);
    }
    start_any_timer(timer);
    if (watch == nullptr)
        return;
    const bool has_baseline = baseline_of(timer).thread != 0;
    if (has_baseline)
        watch->baseline.store(baseline_of(timer));
    open_watch(*watch, call_site, timer.private_[timer_start_ns],
               has_baseline ? store::CallSlot::has_baseline : 0);
}

} // namespace latmet::timers
