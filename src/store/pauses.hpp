// Times when the whole process was stopped or frozen. The sign is that the monitor's ticker is
// late, and not because it was kept waiting for a CPU. While it sleeps, nothing else can make it
// late. While it works a hung file system can, so then the idle writer must bear witness to a stop.
#pragma once

#include "stats/basics.hpp"

namespace latmet::store {

// For the ticker, as it turns from one thing to the next. `wake_ns` is a time of the monotonic
// clock.
void note_ticker_sleeps(uint64_t wake_ns, uint64_t period_ns);
void note_ticker_works(uint64_t period_ns);
void note_ticker_ends();

// For the writer, before and after each of its waits.
void note_writer_waits();
void note_writer_wakes();

// For a thread that may have resumed before the ticker has. Like the ticker's calls, it posts a
// line if it is the first to find a pause. Hold no lock.
void look_for_pause();

// The most that the process can have been paused during a call that is open, or has just ended.
uint64_t paused_since(uint64_t start_ns);

// In a fork child.
void forget_pauses();

} // namespace latmet::store
