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

// Whether a run of a live service has an alarm of its own. It does if it exists but is not live, or
// if it crashed recently while another run went on.
bool deserves_alarm(const Run &run, const Service &service, int64_t now_ms);

} // namespace latmet::tool
