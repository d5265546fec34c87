// The monitor's two threads: one ticks, and one is the only thread to enter the sink.
#pragma once

#include "stats/basics.hpp"

namespace latmet::runtime {

// Starts or stops them, and sets their period, as the settings say. Hold no lock.
void follow_settings(uint64_t deadline_ns);

// Whether `monitor_delay` keeps a fork child from starting them yet. The second is quick, since it
// goes by the settings as they were last read.
bool is_held_back();
bool is_still_held_back();

// At exit. A thread that has not ended by the deadline is abandoned.
void stop_for_good(uint64_t deadline_ns);

// In a fork child, which has none of them.
void forget_threads();

} // namespace latmet::runtime
