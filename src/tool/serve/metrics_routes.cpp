#include "tool/serve/metrics_routes.hpp"

#include "format/prometheus.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/watch/watch.hpp"

namespace latmet::tool {

std::optional<Reply> MetricsRoutes::answer(const Request &request) {
    if (request.path != "/metrics")
        return {};
    const std::lock_guard lock(one_at_a_time_);
    const FoundRuns found = current_runs(targets_);
    for (const std::string &problem : found.problems)
        warn(problem);
    std::vector<SnapshotView> views;
    std::vector<stats::Snapshot> snapshots;
    for (const Run &run : found.runs) {
        if (run.liveness != publish::Liveness::dead)
            snapshots.push_back(views.emplace_back(run.snapshot).get());
    }
    return Reply("text/plain; version=0.0.4; charset=utf-8", [&](format::Output &out) {
        format::write_prometheus(out, slice_of(snapshots), format::SourceLabels::daemon_pid_run);
    });
}

} // namespace latmet::tool
