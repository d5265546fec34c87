// /proc gives only a blocked thread's program counter and stack pointer. To find a function's
// caller, libdw may also need the frame pointer on x86-64, or the link register on AArch64.
#pragma once

#include "stacks/walk.hpp"

namespace latmet::stacks {

// Like `walk`. But if that stops for lack of that register, this works the register out from the
// stack and the code, and goes on if the result passes its checks.
Trail walk_with_recovery(Dwfl *session, const os::StackCopy &copy, uint64_t timer_sp);

} // namespace latmet::stacks
