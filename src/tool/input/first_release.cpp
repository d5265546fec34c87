#include "tool/input/first_release.hpp"

#include "tool/base/text.hpp"
#include "tool/model/arithmetic.hpp"

namespace latmet::tool::first_release {

bool holds(const service::LockState &lock) {
    return lock.is_held && !lock.has_note && lock.note.kind == service::Note::none;
}

void flag_short_histogram(Timer &timer) {
    const uint64_t count = timer.totals.count;
    // A few calls may be missing only because they ended while the snapshot was taken.
    if (saturating_subtract(count, stats::count_of(slice_of(timer.histogram))) > count / 10000)
        timer.percentile_error = stats::unknown_percentile_error;
}

bool add_up_runs(Service &service) {
    std::vector<Snapshot> parts;
    const Run *last = nullptr;
    for (const Run &run : service.runs) {
        if (exists(run))
            parts.push_back(run.snapshot);
        if (last == nullptr || run.snapshot.time_ms > last->snapshot.time_ms)
            last = &run;
    }
    if (last == nullptr)
        return false;
    service.total = parts.empty() ? last->snapshot : add(parts);
    service.name = last->snapshot.source.name;
    service.last_word_ms = last->snapshot.time_ms;
    service.state = parts.empty() ? last->liveness : best_liveness(service.runs);
    return true;
}

void add_runs_to_totals(const service::ServiceDirectory &files, Service &service, Totals &totals) {
    std::vector<SnapshotView> views;
    views.reserve(service.runs.size());
    std::vector<service::Figures> shards;
    for (Run &run : service.runs) {
        const Snapshot &snapshot = run.snapshot;
        if (run.can_join || !exists(run) || totals.successors.contains(snapshot.source.run) ||
            !read_run(files.outer(), run))
            continue;
        service::Figures &shard = shards.emplace_back();
        shard.snapshot = views.emplace_back(snapshot).get();
        shard.heading.time_ns = static_cast<uint64_t>(snapshot.time_ms) * millisecond;
        shard.heading.began_ns = static_cast<uint64_t>(snapshot.run_began_ms) * millisecond;
    }
    if (shards.empty())
        return;
    totals = read_totals(files, 0, shards).value_or(totals);
    service.caveats.emplace_back(
        "it has runs of latmet 0.1.0, whose calls leave its totals when they end");
}

} // namespace latmet::tool::first_release
