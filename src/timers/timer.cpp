#include "timers/timer.hpp"

#include "log/sink.hpp"
#include "store/call_sites.hpp"
#include "store/timer_marks.hpp"

namespace latmet::timers {
namespace {

store::Site *site_for(const TimerEnd &end) {
    if (end.cache == nullptr)
        return store::site_named(end.name, store::Origin::run_time);
    // The acquire and the release pair with each other, and with latmet_classic_end_ in timers.h.
    auto *site = reinterpret_cast<store::Site *>(__atomic_load_n(end.cache, __ATOMIC_ACQUIRE));
    if (site == nullptr) {
        store::begin_timing();
        site = store::site_named(end.name, store::Origin::literal);
        __atomic_store_n(end.cache, reinterpret_cast<latmet_site *>(site), __ATOMIC_RELEASE);
    }
    return site;
}

// Lets the monitor observe the next call from the same START_TIMER, if the timer is watched.
void remember_how_it_ended(const latmet_timer_ &timer, store::Site &site, uint64_t limit_ns) {
    const store::Watch *watch = store::own_state->watches.find_closed(
        reinterpret_cast<uintptr_t>(&timer), timer.private_[timer_start_ns]);
    // A site has no row before its first call is booked, and book_under then comes here again.
    const store::Row *row = site.row.load_acquire(); // pairs with find_or_add_row
    if (watch != nullptr && row != nullptr)
        store::remember_end(*watch->call.row.load_as_writer(), watch->call_site.load_as_writer(),
                            {row, limit_ns});
}

// Says once why a slow call has no stack, in a program that watches no timers.
void explain_missing_stack(const latmet_timer_ &timer, const store::Row &row,
                           const Timing &timing) {
    static constinit os::Atomic<bool> has_explained;
    const bool wanted_stack = row.stack.load_relaxed() != settings::Stack::off &&
                              row.is_slow(timing.ns, timing.limit_in_code_ns);
    if (wanted_stack && is_started(timer) && !store::has_watched_timers.load_relaxed() &&
        !has_explained.exchange(true))
        log::post_trouble("cannot take the stack of", row.path,
                          "its START_TIMER is not watched; compile with -DLATMET_WATCH_TIMERS");
}

void book_under(store::Site &site, const latmet_timer_ &timer, const char *from, bool is_label,
                const Timing &timing, uintptr_t stack) {
    store::begin_timing();
    store::Row &row = store::row_of(site);
    remember_how_it_ended(timer, site, timing.limit_in_code_ns);
    if (!row.enabled.load_relaxed())
        return;
    explain_missing_stack(timer, row, timing);
    const store::Label label(is_label ? from : nullptr);
    FinishedCall call{.timing = timing,
                      .extent = timer.wall_ns != 0 ? Extent::thread : Extent::recorded,
                      .began_wall_ns = timer.wall_ns,
                      .name_as_passed = from[0] != '\0' ? from : nullptr};
    call.facts.label = label.text();
    memcpy(static_cast<void *>(&call.baseline), &timer.private_[timer_baseline], sizeof(os::Usage));
    book_flat_call(site, row, call, stack);
}

} // namespace

void start_any_timer(latmet_timer_ &timer) {
    store::begin_timing();
    baseline_of(timer).thread = 0;
    store::Thread *thread = store::any_cause.load_relaxed() ? store::this_thread() : nullptr;
    if (thread != nullptr) {
        note_start(timer, start_with_baseline(*thread));
        baseline_of(timer) = thread->usage;
    } else {
        note_start(timer, os::now());
    }
    store::mark_timer(&timer, timer.private_[timer_start_ns]);
}

void end_watch(const latmet_timer_ &timer, uintptr_t stack) {
    store::Thread *thread = store::thread_with_open_calls();
    if (thread == nullptr || thread->watches.is_empty())
        return;
    if (store::Watch *watch = thread->watches.find(reinterpret_cast<uintptr_t>(&timer)))
        thread->watches.close(*watch);
    notice_jumps(*thread, {0, stack});
}

void end_any_timer(latmet_timer_ &timer, const LiteralEnd &end, uint64_t now_ns, uintptr_t stack) {
    end_watch(timer, stack);
    if (!stop_timer(timer, now_ns))
        return;
    const Timing timing{timer.elapsed_ns, now_ns, end.limit_ns};
    if (!try_to_book_any_timer(end.site, timing, false))
        book_under(end.site, timer, end.from, false, timing, stack);
}

void book_any_timer(const latmet_timer_ &timer, const TimerEnd &end, uint64_t now_ns,
                    uintptr_t stack) {
    if (end.from == nullptr)
        return;
    store::Site *site = site_for(end);
    if (site == nullptr) {
        os::health.misuse.add_fetch(1);
        return;
    }
    const Timing timing{timer.elapsed_ns, now_ns, latmet_limit_ns_(end.limit_us)};
    remember_how_it_ended(timer, *site, timing.limit_in_code_ns);
    const bool may_be_label = end.from != end.name;
    if (!try_to_book_any_timer(*site, timing, may_be_label))
        book_under(*site, timer, end.from, may_be_label && strcmp(end.from, end.name) != 0, timing,
                   stack);
}

} // namespace latmet::timers
