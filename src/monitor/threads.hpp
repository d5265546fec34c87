// The monitor's two threads: one ticks, and one is the only thread to enter the sink.
#pragma once

#include "stats/basics.hpp"

namespace latmet::monitor {

// Starts or stops them, and sets their period, as the settings say. Hold no lock.
void follow_settings(uint64_t deadline_ns);

// While `monitor_delay` holds them back: when follow_settings will start them, by the monotonic
// clock. Otherwise 0.
uint64_t start_put_off_until();

// At exit. A thread that has not ended by the deadline is abandoned.
void stop_for_good(uint64_t deadline_ns);

// In a fork child, which has none of them.
void forget_threads();

} // namespace latmet::monitor
