// The run's identity and uptime. A run is this process's life, from its first use of latmet or from
// the fork that made it.
#pragma once

#include "settings/values.hpp"
#include "stats/snapshot.hpp"

namespace latmet::report {

// Starts the uptime, if it has not been started.
void begin_run();
// Starts the uptime and every row's window again, for a change of clock.
void restart_run_times();
uint64_t uptime_ns(uint64_t now_ns);

// The name under which the process publishes. It lasts while the settings are held.
Text process_name(const settings::ProcessValues &values);

// Returns false if there is no memory.
bool read_source(stats::Source &source, Allocator allocator);

// Gives a fork child a new identity, and starts its uptime and its health from zero.
void restart_run();

} // namespace latmet::report
