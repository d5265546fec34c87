// The run: this process's life, from its first use of latmet or from the fork that made it.
#pragma once

#include "stats/snapshot.hpp"

namespace latmet::report {

// Starts the uptime, if it has not been started.
void begin_run();
// For a new clock.
void restart_run_times();
uint64_t uptime_ns(uint64_t now_ns);

// Gives false if there is no memory.
bool read_source(stats::Source &source, Allocator allocator);

// In a fork child: a new identity, uptime and health.
void restart_run();

} // namespace latmet::report
