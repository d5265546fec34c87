// Works out how much of a call's time counts towards making it slow or stuck.
//
// Time in a row with `idle=on` counts towards neither, for any call round it. Two more kinds of
// time make no call stuck: time while the whole process was paused, and time in a row with
// `stuck=off`. For example, a worker's loop is not stuck because its inner wait for work is long.
// Time in a row with either setting is called exempt here.
#pragma once

#include "store/call_slot.hpp"

namespace latmet::store {

// The call's age, without the time that makes no call stuck.
uint64_t stuck_age_ns(const CallView &call, uint64_t now_ns);
bool is_stuck(const CallView &call, uint64_t now_ns);

// The call's age, without its idle time.
uint64_t busy_age_ns(const CallView &call, uint64_t now_ns);
// Whether the call is idle, or is in an idle call or stage right now.
bool is_idle_now(const CallView &call);

// The idle time inside a call that began at `start_ns` and is ending on the caller's thread.
uint64_t idle_ns_inside(const Thread &thread, uint64_t start_ns);
// The same for exempt time, which includes idle time.
uint64_t exempt_ns_inside(const Thread &thread, uint64_t start_ns);
// Called by a thread as it ends a call of an exempt row, which began at `start_ns` and took `ns`.
void exempt_enclosing_calls(Thread &thread, const Row &row, uint64_t start_ns, uint64_t ns);

} // namespace latmet::store
