// START_TIMER and its ends. All of a timer's state is in the caller's variable.
#pragma once

#include "latmet/timers.h"
#include "store/first_call.hpp"
#include "store/rows.hpp"
#include "timers/call.hpp"
#include "timers/cause.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// The timer's private words. The seal tells a started timer from a zeroed one, and from the
// leftovers on the stack where a goto has jumped over DEF_TIMERS.
enum { timer_start_ns, timer_seal, timer_baseline };
constexpr uint64_t seal_key = 0xffffffff9e3779b9;
static_assert(sizeof(os::Usage) <=
              sizeof(latmet_timer_::private_) - timer_baseline * sizeof(uint64_t));

// The row's name, and what the caller passed: a label, if it is another string.
struct TimerNames {
    latmet_site **cache;
    const char *name;
    const char *from;
};

[[gnu::cold]] void book_any_timer(const latmet_timer_ &timer, const TimerNames &names,
                                  const Timing &timing, uintptr_t stack);

inline uint64_t limit_from_us(int64_t limit_us) {
    constexpr auto longest_us = static_cast<int64_t>(never / microsecond);
    if (limit_us <= 0) [[likely]]
        return 0;
    return limit_us > longest_us ? never : static_cast<uint64_t>(limit_us) * microsecond;
}

[[gnu::always_inline]] inline void start_timer(latmet_timer_ &timer) {
    store::begin_timing();
    uint64_t now_ns = os::now();
    os::Usage &baseline = *reinterpret_cast<os::Usage *>(&timer.private_[timer_baseline]);
    baseline.thread = 0;
    if (store::Thread *thread =
            __builtin_expect(store::any_cause.get(), 0) ? store::this_thread() : nullptr)
        now_ns = take_baseline(*thread, baseline, now_ns);
    timer.wall_ns = os::wall_time(now_ns);
    timer.ended = 0;
    timer.private_[timer_start_ns] = now_ns;
    timer.private_[timer_seal] = now_ns ^ seal_key;
}

// Gives false if the timer was never started.
[[gnu::always_inline]] inline bool stop_timer(latmet_timer_ &timer, uint64_t &now_ns) {
    now_ns = os::now();
    const uint64_t start_ns = timer.private_[timer_start_ns];
    timer.measured = timer.ended = 1;
    if (timer.private_[timer_seal] != (start_ns ^ seal_key)) [[unlikely]] {
        os::health.misuse.add(1);
        timer.elapsed_ns = timer.wall_ns = 0;
        return false;
    }
    timer.elapsed_ns = duration_between(start_ns, now_ns);
    return true;
}

[[gnu::always_inline]] inline void book_timer(const latmet_timer_ &timer, const TimerNames &names,
                                              uint64_t now_ns, int64_t limit_us) {
    const Timing timing{timer.elapsed_ns, now_ns, limit_from_us(limit_us)};
    // Acquire: pairs with site_for in timer.cpp.
    const auto *site = reinterpret_cast<const store::Site *>(
        names.cache != nullptr ? __atomic_load_n(names.cache, __ATOMIC_ACQUIRE) : nullptr);
    store::Thread *thread = store::current_thread;
    if (site == nullptr || thread == nullptr ||
        !book_ordinary_call(*thread, *site, timing, names.from != names.name)) [[unlikely]]
        book_any_timer(timer, TimerNames(names), Timing(timing), callers_stack());
}

} // namespace latmet::timers
