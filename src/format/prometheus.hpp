#pragma once

#include "format/output.hpp"
#include "stats/snapshot.hpp"

namespace latmet::format {

enum class SourceLabels {
    none,          // for one snapshot
    daemon_pid_run // to tell several apart
};

void write_prometheus(Output &out, Slice<const stats::Snapshot> snapshots, SourceLabels labels);

} // namespace latmet::format
