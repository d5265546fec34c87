// Turns what latmet 0.1.0 published into today's model. Such a run has a JSON snapshot and an empty
// lock file. It has no shard, and does not read its service's rules.
#pragma once

#include "tool/input/services.hpp"
#include "tool/input/totals.hpp"

namespace latmet::tool::first_release {

bool holds(const service::LockState &lock);

// Past its memory cap, 0.1.0 counted calls that no histogram had room for, and did not say so.
void flag_short_histogram(Timer &timer);

// For runs with no service directory, and for one run alone: the total is the sum of those that
// exist, or else the snapshot of the last to die. Returns false if there is no run.
bool add_up_runs(Service &service);

// Adds the runs of 0.1.0 to the totals of a service that has newer runs too.
void add_runs_to_totals(const service::ServiceDirectory &files, Service &service, Totals &totals);

} // namespace latmet::tool::first_release
