// What the other calls of its thread mean for an open call.
#pragma once

#include "store/call_slot.hpp"

namespace latmet::store {

struct Thread;

// Null if that thread has timed nothing.
Thread *thread_with_id(uint32_t id);

// The path of its open call that began last, or nothing.
Text innermost_path_of(Thread &thread);

// That of the nearest scope round it that has one.
Label label_round(const CallView &seen);

// Its age, without the time in scopes that are meant to last and while the process was paused.
uint64_t stuck_age_ns(const CallView &seen, uint64_t now_ns);
bool is_stuck(const CallView &seen, uint64_t now_ns);

// For the calling thread, when a scope that is meant to last has ended.
void excuse_open_calls(Thread &thread, uint64_t start_ns, uint64_t ns);

} // namespace latmet::store
