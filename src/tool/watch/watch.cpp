#include "tool/watch/watch.hpp"

#include "format/numbers.hpp"
#include "tool/base/text.hpp"
#include "tool/model/arithmetic.hpp"

#include <fmt/core.h>
#include <set>

namespace latmet::tool {

FoundRuns current_runs(const std::vector<std::string> &targets) {
    if (targets.empty())
        return find_runs("");
    FoundRuns all;
    std::set<std::string> seen;
    for (const std::string &target : targets) {
        FoundRuns found = find_runs(target);
        all.problems.insert(all.problems.end(), found.problems.begin(), found.problems.end());
        for (Run &run : found.runs) {
            if (seen.insert(run.snapshot.source.key()).second)
                all.runs.push_back(std::move(run));
        }
    }
    return all;
}

std::string describe_silence(const Run &run) {
    const Source &source = run.snapshot.source;
    return fmt::format("{} (pid {}) is {}; it last published at {}", printable(source.title()),
                       source.pid, name_of(run.liveness),
                       written(format::UtcTime{run.snapshot.time_ms}));
}

const Windows::Latest &Windows::update(const Snapshot &snapshot) {
    const auto [place, is_first] = runs_.try_emplace(snapshot.source.key());
    Latest &latest = place->second;
    latest.is_new = is_first || snapshot.uptime_ns > latest.snapshot.uptime_ns;
    if (latest.is_new) {
        latest.window = is_first ? snapshot : subtract(snapshot, latest.snapshot);
        latest.snapshot = snapshot;
    }
    return latest;
}

void Windows::forget_all_but(const std::vector<Run> &runs) {
    std::map<std::string, Latest> kept;
    for (const Run &run : runs)
        kept.insert(runs_.extract(run.snapshot.source.key()));
    runs_ = std::move(kept);
}

} // namespace latmet::tool
