#include "timers/timer.hpp"

namespace latmet::timers {
namespace {

store::Site *site_for(const TimerEnd &end) {
    if (end.cache == nullptr)
        return store::site_named(end.name, store::Origin::run_time);
    // Acquire and release: they pair with each other, and with latmet_classic_end_.
    auto *site = reinterpret_cast<store::Site *>(__atomic_load_n(end.cache, __ATOMIC_ACQUIRE));
    if (site == nullptr) {
        store::begin_timing();
        site = store::site_named(end.name, store::Origin::literal);
        __atomic_store_n(end.cache, reinterpret_cast<latmet_site *>(site), __ATOMIC_RELEASE);
    }
    return site;
}

void book_under(store::Site &site, const latmet_timer_ &timer, const char *from, bool is_label,
                const Timing &timing, uintptr_t stack) {
    store::begin_timing();
    store::Row &row = store::row_of(site);
    if (!row.enabled.load_relaxed())
        return;
    Particulars particulars{.label = store::Label(is_label ? from : nullptr),
                            .name_as_passed = from[0] != '\0' ? from : nullptr,
                            .began_wall_ns = timer.wall_ns};
    memcpy(static_cast<void *>(&particulars.baseline), &timer.private_[timer_baseline],
           sizeof(os::Usage));
    book_flat_call(site, row, timing, particulars, stack);
}

} // namespace

void start_any_timer(latmet_timer_ &timer) {
    store::begin_timing();
    baseline_of(timer).thread = 0;
    store::Thread *thread = store::any_cause.load_relaxed() ? store::this_thread() : nullptr;
    const uint64_t now_ns = os::now();
    note_start(timer,
               thread != nullptr ? take_baseline(*thread, baseline_of(timer), now_ns) : now_ns);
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
    if (!try_to_book(store::own_state->tree, end.site, timing, false))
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
    const bool may_be_label = end.from != end.name;
    if (!try_to_book(store::own_state->tree, *site, timing, may_be_label))
        book_under(*site, timer, end.from, may_be_label && strcmp(end.from, end.name) != 0, timing,
                   stack);
}

} // namespace latmet::timers
