#include "tool/view/follower.hpp"

#include "tool/model/arithmetic.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

constexpr size_t intervals_in_trend = 60;

// A window longer than this means that nobody was reading, so it is kept out of the trend.
uint64_t longest_step_ns(const Snapshot &snapshot) {
    return saturating_add(stats::multiply(snapshot.period_ns, 3).saturated(), 15 * second);
}

} // namespace

void Follower::update(const std::vector<const Snapshot *> &runs) {
    std::map<std::string, Latest> kept;
    std::vector<Snapshot> new_windows;
    for (const Snapshot *run : runs) {
        auto known = runs_.extract(run->source.key());
        if (known.empty()) {
            kept[run->source.key()] = {*run, *run};
            continue;
        }
        Latest &latest = kept.insert(std::move(known)).position->second;
        if (run->uptime_ns <= latest.snapshot.uptime_ns)
            continue;
        latest.window = subtract(*run, latest.snapshot);
        latest.snapshot = *run;
        if (latest.window.window_ns <= longest_step_ns(*run))
            new_windows.push_back(latest.window);
    }
    runs_ = std::move(kept);
    trend_.add(add(new_windows));
    trend_.keep_latest(intervals_in_trend);
}

const Snapshot &Follower::window_of(const Snapshot &run) const {
    return runs_.at(run.source.key()).window;
}

Snapshot Follower::window() const {
    int64_t end_ms = 0;
    for (const auto &[key, latest] : runs_)
        end_ms = std::max(end_ms, latest.snapshot.time_ms);
    std::vector<Snapshot> windows;
    for (const auto &[key, latest] : runs_) {
        const auto silent_ms = static_cast<uint64_t>(end_ms - latest.snapshot.time_ms);
        if (silent_ms <= 3 * (latest.snapshot.period_ns / millisecond) + 1000)
            windows.push_back(latest.window);
    }
    return add(windows);
}

bool Follower::is_window() const {
    return std::ranges::any_of(
        runs_, [](const auto &run) { return run.second.window.window_start_ns != 0; });
}

Snapshot Follower::totals() const {
    std::vector<Snapshot> snapshots;
    snapshots.reserve(runs_.size());
    for (const auto &[key, latest] : runs_)
        snapshots.push_back(latest.snapshot);
    return add(snapshots);
}

} // namespace latmet::tool
