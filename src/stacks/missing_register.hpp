#pragma once

#include "stacks/walk.hpp"

namespace latmet::stacks {

// Like `walk`. But if that stops for lack of a register, this works the register out from the stack
// and the code, and goes on if the result passes its checks.
Trail walk_with_recovery(Dwfl *session, const os::StackCopy &copy, uint64_t timer_sp);

} // namespace latmet::stacks
