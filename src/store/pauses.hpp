// Times when the whole process was stopped or frozen. The monitor's ticker is the witness: it
// overslept, and not because it was kept waiting for a CPU.
#pragma once

#include "stats/basics.hpp"

namespace latmet::store {

// For the ticker, round each sleep. `wake_ns` is a time of the monotonic clock.
void expect_ticker_at(uint64_t wake_ns, uint64_t period_ns);
void note_ticker_awake();

// For a thread that may have resumed before the ticker has. Like note_ticker_awake, it posts a line
// if it is the first to find a pause. Hold no lock.
void look_for_pause();

// The most that the process can have been paused during a call that is open, or has just ended.
uint64_t paused_since(uint64_t start_ns);

// In a fork child.
void forget_pauses();

} // namespace latmet::store
