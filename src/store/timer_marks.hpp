// Where a thread's running totals stood when its classic and latency timers began.
//
// Such a timer is in no call tree, so only its end shows what it had inside it. The end compares
// the totals with the timer's mark. Starts leave marks only in a process that has needed one.
#pragma once

#include "store/thread.hpp"

namespace latmet::store {

struct TimerMark {
    uintptr_t variable = 0; // the timer's address
    uint64_t start_ns = 0;
    uint64_t scope = 0;    // the generation of the innermost scope
    uint64_t steps_ns = 0; // as from Node::steps_ns, for that scope
    uint64_t idle_ns = 0;  // as in Thread
};

inline constinit os::Atomic<bool> timers_leave_marks;
// From now on, every classic timer leaves a mark. So does a latency timer whose row takes the slow
// path at its starts.
void have_timers_leave_marks();

void leave_mark(Thread &thread, const void *variable, uint64_t start_ns);

// For a timer that the calling thread has just started. Its mark would be all zeros if the thread
// is in no scope and has never been idle.
inline void mark_timer(const void *variable, uint64_t start_ns) {
    if (timers_leave_marks.load_relaxed() &&
        (own_state->tree.is_in_scope() || own_state->idle_ns != 0))
        leave_mark(*own_state, variable, start_ns);
}

// Returns null if the timer left no mark, or if the marks of 16 later ones have replaced it.
const TimerMark *find_mark(const Thread &thread, uint64_t start_ns);

} // namespace latmet::store
