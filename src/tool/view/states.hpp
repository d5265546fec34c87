// Makes the alarms of a service: for a state other than live, for processes that have stopped
// publishing, and for incidents.
#pragma once

#include "tool/input/services.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool {

// Whether summary_of() needs each run's own snapshot. Those are slow to read, and a healthy service
// can do without them.
bool needs_runs(const Service &service);

// Of the figures, this fills in only `stuck`. If `now_ms` is 0, times are shown without "ago".
Summary summary_of(const Service &service, int64_t now_ms);

// The snapshots of the runs whose process exists, or for a dead service that of the last run to
// die. If there is just one run and it is live, the service's total takes its place.
std::vector<const Snapshot *> present_runs(const Service &service);

// The alarms for a command that reads its targets once, such as report. `sources` are the snapshots
// that were loaded from the targets.
std::vector<Alarm> alarms_of(const std::vector<std::string> &targets,
                             const std::vector<Snapshot> &sources);

} // namespace latmet::tool
