// A round of observations: finds the threads that are in overdue calls, reads what each is waiting
// for, follows locks to their holders, and publishes the result in store/observations.hpp.
#pragma once

#include "stats/basics.hpp"

namespace latmet::monitor {

enum class Occasion : uint8_t {
    tick,
    short_stall, // between ticks; see store/interest.hpp
};

// Posts a line for each new deadlock. Returns false if it skipped the round, to bound its use of
// the CPU. Only one thread at a time may call it.
bool observe_threads(uint64_t now_ns, Occasion occasion);

// Whether a round between ticks is due and can be afforded. It makes no system call.
bool is_short_stall_due();

} // namespace latmet::monitor
