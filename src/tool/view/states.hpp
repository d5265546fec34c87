// What is wrong with a service: its state, its silent processes and its incidents.
#pragma once

#include "tool/input/services.hpp"
#include "tool/view/overview.hpp"

namespace latmet::tool {

// Whether `summary_of` needs the runs' own snapshots, which most readings can skip.
bool needs_runs(const Service &service);

// With no figures but what is stuck. A `now_ms` of 0 gives times with no "ago".
Summary summary_of(const Service &service, int64_t now_ms);

// The runs that exist, or else the last to die. The service's total stands for a lone live run.
std::vector<const Snapshot *> present_runs(const Service &service);

// For one reading of some targets, as by report. `sources` are what was loaded from them.
std::vector<Alarm> alarms_of(const std::vector<std::string> &targets,
                             const std::vector<Snapshot> &sources);

} // namespace latmet::tool
