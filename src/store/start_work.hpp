#pragma once

#include <stdint.h>

namespace latmet::store {

// What the start of a call has to do besides reading the clock. A row says how much its calls need,
// and a thread how much it has done for good. So one comparison chooses the fast path.
enum class StartWork : uint8_t {
    none,
    once_in_a_thread, // with `stack=all`: give the thread an alternate signal stack
    at_every_call,    // take a baseline for `cause`, or see to a row that is off
};

} // namespace latmet::store
