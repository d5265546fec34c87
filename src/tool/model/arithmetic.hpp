// Sums of snapshots, and windows between them. stats/arithmetic.hpp does the figures, and this adds
// what only the command knows: the time that they cover.
#pragma once

#include "tool/model/snapshot.hpp"

namespace latmet::tool {

// Adds rows by path. Runs that lived at the same time share one window, so their rates add up. The
// windows of runs that followed each other are laid end to end, less any overlap. The sum of no
// snapshots is an empty one.
Snapshot add(const std::vector<Snapshot> &snapshots);

// Adds up the timers that have the same path. All of them must come from one snapshot.
std::vector<Timer> add_equal_paths(const std::vector<Timer> &timers);

// The window between two snapshots of one run. Open calls are those of `later`.
Snapshot subtract(const Snapshot &later, const Snapshot &earlier);

} // namespace latmet::tool
