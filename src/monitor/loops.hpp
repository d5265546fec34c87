// Observes the threads on which spans with `loop=on` are open.
//
// Such a span gets its thread's wait only if the thread slept in that one wait for most of the
// span. Many short waits can look alike, so the proof is that the thread's CPU clock stood still.
// That takes an early observation, and so a loop is observed before any of its spans is overdue.
#pragma once

#include "store/observations.hpp"

namespace latmet::monitor {

// Adds the loops' threads to the table, which is made if it is null and there are any.
void list_loops(store::Observations *&table, uint64_t now_ns, Allocator allocator);
// Call this after the threads' waits are read, and before their stacks are taken.
void ask_for_stacks_of_loops(const store::Observations &table);
// Call this last in a round.
void follow_loops(const store::Observations &table, Allocator allocator);

// Whether a loop is due an observation between ticks, or will be within `slack_ns`.
bool is_loop_due(uint64_t now_ns, uint64_t slack_ns);

} // namespace latmet::monitor
