// Decides whether an open call is stuck.
//
// Two kinds of time do not count: time while the whole process was paused, and time inside a scope
// whose row has `stuck=off`. For example, a worker's loop is not stuck because its inner wait for
// work is long. Such a scope is called exempt here.
#pragma once

#include "store/call_slot.hpp"

namespace latmet::store {

// The call's age, without the time that does not count.
uint64_t stuck_age_ns(const CallView &call, uint64_t now_ns);
bool is_stuck(const CallView &call, uint64_t now_ns);

// Called by a thread just before it closes an exempt scope that began at `start_ns` and took `ns`.
void exempt_enclosing_calls(Thread &thread, uint64_t start_ns, uint64_t ns);

} // namespace latmet::store
