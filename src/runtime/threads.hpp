// The monitor's threads. Each does work that could block the others:
//
//   latmet-sink     is the only thread to enter the sink. It shares the host's descriptors.
//   latmet-tick     observes open calls, and wakes the publisher once in each period.
//   latmet-publish  writes the publish directory. It exists only once `publish` has been on.
//   latmet-stack    unwinds stacks. It exists only with `stack`; see runtime/stack_setting.hpp.
//
// A fork child may live for only a few milliseconds. So it starts just the first, which starts the
// next two later. Any other process starts them all at once, since it may be about to enter a
// sandbox that allows no new threads.
#pragma once

#include "stats/basics.hpp"

namespace latmet::runtime {

// Starts or stops the threads, and sets their period, as the settings say. Hold no lock.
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
