// Turns a copy of a stack into names. This calls malloc and reads files, so it is for the unwinder.
#pragma once

#include "os/stack_copy.hpp"
#include "stacks/stack.hpp"

namespace latmet::stacks {

// A copy of a thread's stack, and what is known about it.
struct Capture {
    uint32_t thread;
    uint64_t timer_sp;
    uint64_t taken_ns; // by the monotonic clock
    os::StackCopy copy;
};

Stack unwind(const Capture &capture);

// Stacks that come close together share one libdw session, which has files mapped. This ends a
// session that is too old, and returns when to call it again.
uint64_t expire_session();
void end_session();

// In a fork child.
void forget_session();

} // namespace latmet::stacks
