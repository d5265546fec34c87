// Finds the times when the whole process was stopped or frozen, so that they make no call stuck.
//
// The sign of a pause is that the monitor's tick thread is late, and not because it waited for a
// CPU. While that thread sleeps, nothing else can make it late. While it works, a blocked system
// call can. So then a witness must confirm the pause: the idle sink thread, which a stop forces off
// the CPU one extra time.
#pragma once

#include "stats/basics.hpp"

namespace latmet::store {

// The tick thread calls these as it goes to sleep, wakes, and ends. `wake_ns` is a time of the
// monotonic clock.
void note_ticker_sleeps(uint64_t wake_ns, uint64_t period_ns);
// The tick thread has woken during that sleep, has found nothing to do, and sleeps on.
void note_ticker_sleeps_on();
void note_ticker_works(uint64_t period_ns);
void note_ticker_ends();

// The sink thread calls these before and after each of its waits.
void note_writer_waits();
void note_writer_wakes();

// After a pause, another thread may resume before the tick thread does. This lets it find the pause
// first. Whichever thread finds a pause posts its line. Hold no lock.
void check_for_pause();
// The same, for a thread whose slow call has just ended. A cgroup v1 freezer leaves no trace that
// such a thread can read, so it may wait up to 20 ms for an overdue tick thread to decide.
void check_for_pause_after_call();

// The longest time for which the process can have been paused, during a call that began at
// `start_ns`.
uint64_t paused_since(uint64_t start_ns);

// For a fork child.
void forget_pauses();

} // namespace latmet::store
