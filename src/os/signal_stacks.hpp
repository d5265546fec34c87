// Alternate signal stacks for the host's threads. A signal's frame can overrun a fiber's small
// stack, so only a thread that has an alternate one may be sampled.
#pragma once

#include <stdint.h>

namespace latmet::os {

// Installs one for the calling thread, unless the host has. It is taken back when the thread ends.
void provide_signal_stack();

// Whether the thread has called provide_signal_stack, and then had a stack that is large enough.
bool has_signal_stack(uint32_t thread);

// In a fork child, where only the calling thread is left.
void keep_only_own_signal_stack();

} // namespace latmet::os
