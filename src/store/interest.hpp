// What the settings `cause` and `stack` ask the monitor to find out, and how often it must observe.
//
// The monitor's tick comes about once a second, and would miss a short stall. So a call whose row
// has either setting is also observed every half of its limit, once it has lasted that long.
#pragma once

#include "store/call_slot.hpp"
#include "store/row.hpp"

namespace latmet::store {

// What any rule at all asks for. A classic timer's start must go by these, because the timer's
// name, and so its row, is known only at its end.
inline constinit os::Atomic<bool> any_cause;
inline constinit os::Atomic<bool> any_idle;
inline constinit os::Atomic<settings::Stack> highest_stack;
// A classic timer's start must take a baseline for `cause`, or leave a mark.
inline constinit os::Atomic<bool> timers_start_slowly;

// With `stack=all` in any rule, each thread's first start must install an alternate signal stack.
inline StartWork work_of_any_start() {
    return highest_stack.load_relaxed() == settings::Stack::all ? StartWork::once_in_a_thread
                                                                : StartWork::none;
}

// What is wanted for one open call.
struct Interest {
    bool cause = false;
    settings::Stack stack = settings::Stack::off;
    // The age at which observations begin, and the time between them. With neither setting it is
    // `never`, and only ticks observe the call.
    uint64_t interval_ns = never;
};

Interest interest_in(const CallView &call);

// The shortest interval that any call can have, but at least 20 ms; or `never`. The monitor checks
// this often whether an observation is due.
uint64_t polling_interval_ns();
// The monitor waits on this, which is signalled when that interval falls.
inline constinit os::Event monitor_wakeup;

// A span with `loop=on` gets a wait only if that was seen for most of it. So its thread is observed
// this many times within its limit.
constexpr uint64_t loop_observations = 4;
// The least age at which such a span can be slow or stuck, or `never` if no row has the setting.
inline constinit os::Atomic<uint64_t> shortest_loop_limit_ns{never};

inline bool any_loop() {
    return shortest_loop_limit_ns.load_relaxed() != never;
}

// The age at which the call becomes slow or stuck, whichever is first.
inline uint64_t alarming_age_ns(const CallView &call) {
    return lesser(call.limit_ns, call.row->stuck_ns.load_relaxed());
}

// A limit in the code becomes known only when a call passes it, so slow paths report theirs here.
// `limit_in_code_ns` is 0 for none.
void note_limit(Row &row, uint64_t limit_in_code_ns);
// Called when a classic timer is watched, whose limit may not be known yet.
void note_watched_timer();
inline constinit os::Atomic<bool> has_watched_timers;

// When the settings change, the first is called once, and then the second for each row.
void restart_interest(const settings::ProcessValues &values);
void note_settings_of(const Row &row);

} // namespace latmet::store
