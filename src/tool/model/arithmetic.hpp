// Fleets and windows.
#pragma once

#include "tool/model/snapshot.hpp"

namespace latmet::tool {

// By path. Runs that lived at the same time share one window, so their rates add up; the windows of
// runs that followed each other are laid end to end, less any overlap. Nothing adds up to an empty
// snapshot.
Snapshot add(const std::vector<Snapshot> &snapshots);

// Of timers that belong to one snapshot.
std::vector<Timer> add_equal_paths(const std::vector<Timer> &timers);

// The window between two snapshots of one run. Open calls are those of `later`.
Snapshot subtract(const Snapshot &later, const Snapshot &earlier);

} // namespace latmet::tool
