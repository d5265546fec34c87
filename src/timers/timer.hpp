// Classic timers: START_TIMER and its ends. All of a timer's state is in the host's variable.
#pragma once

#include "latmet/timers.h"
#include "store/first_call.hpp"
#include "store/interest.hpp"
#include "store/rows.hpp"
#include "timers/baseline.hpp"
#include "timers/call.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// The private words of a latmet_timer_. The seal is the start time mixed with a constant. It tells
// a started timer from a zeroed one, and from leftovers on the stack where a goto has jumped over
// DEF_TIMERS.
enum { timer_start_ns, timer_seal, timer_baseline };
constexpr uint64_t seal_key = 0xffffffff9e3779b9;
static_assert(sizeof(os::Usage) <=
              sizeof(latmet_timer_::private_) - timer_baseline * sizeof(uint64_t));

// The arguments of an end.
struct TimerEnd {
    latmet_site **cache;
    const char *name; // of the row
    const char *from; // the label, if it differs from the name
    int64_t limit_us;
};

// The arguments of an end whose `from` is a literal, once its site is known.
struct LiteralEnd {
    store::Site &site;
    const char *from;
    uint64_t limit_ns;
};

void start_any_timer(latmet_timer_ &timer);
void end_any_timer(latmet_timer_ &timer, const LiteralEnd &end, uint64_t now_ns, uintptr_t stack);
// For a timer whose `elapsed_ns` has been set.
void book_any_timer(const latmet_timer_ &timer, const TimerEnd &end, uint64_t now_ns,
                    uintptr_t stack);

inline os::Usage &baseline_of(latmet_timer_ &timer) {
    return *reinterpret_cast<os::Usage *>(&timer.private_[timer_baseline]);
}

[[gnu::always_inline]] inline void note_start(latmet_timer_ &timer, uint64_t now_ns) {
    timer.ended = 0;
    timer.private_[timer_start_ns] = now_ns;
    timer.private_[timer_seal] = now_ns ^ seal_key;
    os::put_wall_time(now_ns, timer.wall_ns);
}

[[gnu::always_inline]] inline void start_timer(latmet_timer_ &timer) {
    // Acquire: as in begin_timing.
    if (!store::timing_has_begun.load_acquire() || store::timers_start_slowly.load_relaxed())
        return start_any_timer(timer);
    baseline_of(timer).thread = 0;
    note_start(timer, os::now());
}

// Closes the timer's watch, if it has one. Every end calls this.
void end_watch(const latmet_timer_ &timer, uintptr_t stack);

inline bool is_started(const latmet_timer_ &timer) {
    return timer.private_[timer_seal] == (timer.private_[timer_start_ns] ^ seal_key);
}

// Measures the call. Returns false if the timer was never started.
[[gnu::always_inline]] inline bool stop_timer(latmet_timer_ &timer, uint64_t now_ns) {
    timer.measured = timer.ended = 1;
    if (!is_started(timer)) [[unlikely]] {
        os::health.misuse.add_fetch(1);
        timer.elapsed_ns = timer.wall_ns = 0;
        return false;
    }
    timer.elapsed_ns = duration_between(timer.private_[timer_start_ns], now_ns);
    return true;
}

[[gnu::always_inline]] inline void end_timer(latmet_timer_ &timer, const LiteralEnd &end) {
    const uint64_t now_ns = os::now();
    const uint64_t ns = now_ns - timer.private_[timer_start_ns];
    timer.elapsed_ns = ns;
    timer.measured = timer.ended = 1;
    store::Thread &thread = *store::own_state;
    store::Watches &watches = thread.watches;
    if (watches.top().position.variable == reinterpret_cast<uintptr_t>(&timer)) {
        watches.top().call.ended_ns.store_relaxed(now_ns);
        watches.close(watches.top());
    } else if (!watches.is_empty()) [[unlikely]] {
        return end_any_timer(timer, end, now_ns, callers_stack());
    }
    const Timing timing{ns, now_ns, end.limit_ns};
    store::Node &scope = thread.tree.innermost();
    store::Node *node =
        is_started(timer) ? node_for_ordinary(thread.tree, end.site, timing, false) : nullptr;
    if (node == nullptr || scope.has_step_since(timing.start_ns())) [[unlikely]]
        return end_any_timer(timer, end, now_ns, callers_stack());
    book_ordinary_timer(*node, scope, timing, ns);
}

} // namespace latmet::timers
