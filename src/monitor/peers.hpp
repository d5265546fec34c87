// Finds the other end of the socket that a thread waits on.
//
// The monitor's tick thread has a table of descriptors of its own, so it cannot ask the kernel
// about the host's. It asks the sink thread, which shares the host's table.
#pragma once

#include "store/observations.hpp"

namespace latmet::monitor {

// Sets `peer` in each latest wait that has one.
void find_peers(const store::Observations &table, Allocator allocator);

// The tick thread calls this once. Any other thread that observes has the host's descriptors.
void ask_sink_thread_for_peers();
// The sink thread calls this each time that log::lines_waiting wakes it.
void answer_request_for_peer();
// For a fork child.
void forget_request_for_peer();

} // namespace latmet::monitor
