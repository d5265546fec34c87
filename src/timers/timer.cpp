#include "timers/timer.hpp"

namespace latmet::timers {
namespace {

store::Site *site_for(const TimerNames &names) {
    if (names.cache == nullptr)
        return store::site_named(names.name, store::Origin::run_time);
    // Acquire and release: they pair with each other, and with book_timer.
    auto *site = reinterpret_cast<store::Site *>(__atomic_load_n(names.cache, __ATOMIC_ACQUIRE));
    if (site == nullptr) {
        site = store::site_named(names.name, store::Origin::literal);
        __atomic_store_n(names.cache, reinterpret_cast<latmet_site *>(site), __ATOMIC_RELEASE);
    }
    return site;
}

} // namespace

void book_any_timer(const latmet_timer_ &timer, const TimerNames &names, const Timing &timing,
                    uintptr_t stack) {
    store::begin_timing();
    store::Site *site = site_for(names);
    if (site == nullptr) {
        os::health.misuse.add(1);
        return;
    }
    store::Row &row = store::row_of(*site);
    if (!row.enabled.get())
        return;
    Particulars particulars;
    if (names.from != names.name && strcmp(names.from, names.name) != 0)
        particulars.label = store::Label(names.from);
    particulars.name_as_passed = names.from[0] != '\0' ? names.from : nullptr;
    particulars.began_wall_ns = timer.wall_ns;
    memcpy(static_cast<void *>(&particulars.baseline), &timer.private_[timer_baseline],
           sizeof(os::Usage));
    book_flat_call(*site, row, timing, particulars, stack);
}

} // namespace latmet::timers
