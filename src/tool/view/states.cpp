#include "tool/view/states.hpp"

#include "tool/base/fmt.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

using service::Liveness;

// Once a death is older than this, it is shown only in its own service's view.
constexpr int64_t recent_ms = int64_t{10} * 60 * 1000;

bool has_one_live_run(const Service &service) {
    return service.runs.size() == 1 && service.runs[0].liveness == Liveness::live;
}

// The alarm for a service or a process that is not live. `who` is "it" or "pid N".
Alarm state_alarm(Liveness state, const std::string &who, const std::string &cause, int64_t time_ms,
                  int64_t now_ms) {
    const Wording time = worded_time(time_ms, now_ms);
    Alarm alarm{name_of(state), who,
                state == Liveness::exited
                    ? "at " + time
                    : fmt::format("since {} last published at {}", who, time)};
    if (!cause.empty())
        alarm.lines.push_back(worded_name(cause));
    alarm.is_current =
        state < Liveness::dead || (state == Liveness::dead && now_ms - time_ms < recent_ms);
    return alarm;
}

} // namespace

bool deserves_alarm(const Run &run, const Service &service, int64_t now_ms) {
    if (exists(run))
        return run.liveness != Liveness::live;
    const int64_t died_ms = run.snapshot.time_ms;
    return std::max(now_ms, service.last_word_ms) - died_ms < recent_ms &&
           std::ranges::any_of(service.runs, [&](const Run &other) {
               return exists(other) && other.snapshot.run_began_ms < died_ms;
           });
}

bool needs_runs(const Service &service) {
    if (!service.keeps_totals || has_one_live_run(service))
        return false;
    const std::vector<OpenCall> &open = service.total.open;
    return !service.total.deadlocks.empty() ||
           std::ranges::any_of(open, [](const OpenCall &call) { return call.stuck; }) ||
           open.size() >= stats::max_listed_open_calls ||
           std::ranges::any_of(service.runs,
                               [](const Run &run) { return run.liveness != Liveness::live; });
}

std::vector<const Snapshot *> present_runs(const Service &service) {
    if (service.keeps_totals && has_one_live_run(service))
        return {&service.total};
    std::vector<const Snapshot *> runs;
    const Snapshot *last = nullptr;
    for (const Run &run : service.runs) {
        if (exists(run))
            runs.push_back(&run.snapshot);
        if (last == nullptr || run.snapshot.time_ms > last->time_ms)
            last = &run.snapshot;
    }
    if (service.state == Liveness::dead && last != nullptr)
        runs = {last};
    return runs;
}

Summary summary_of(const Service &service, int64_t now_ms) {
    Summary summary;
    summary.service = service.name;
    // A directory may also hold saved snapshots, which were never live.
    if (service.address.is_one_run &&
        !service.address.stems.front().ends_with('.' + service.total.source.run)) {
        summary.add_incidents({&service.total});
        return summary;
    }
    summary.state = name_of(service.state);
    summary.processes = static_cast<uint64_t>(std::ranges::count_if(service.runs, exists));
    if (service.state != Liveness::live) {
        summary.since = "since " + worded_time(service.last_word_ms, now_ms);
        summary.alarms = {
            state_alarm(service.state, "it", service.cause, service.last_word_ms, now_ms)};
    }
    const size_t first_incident = summary.alarms.size();
    summary.add_incidents(present_runs(service));
    if (service.state == Liveness::dead) {
        // The calls that were stuck when the service died may explain its death, but they are not
        // stuck now.
        summary.figures.stuck.clear();
        for (size_t i = first_incident; i < summary.alarms.size(); i++) {
            summary.alarms[i].kind.insert(0, "was ");
            summary.alarms[i].is_current = false;
        }
    }
    for (const Run &run : service.runs) {
        if (service.state == Liveness::live && deserves_alarm(run, service, now_ms))
            summary.alarms.push_back(state_alarm(run.liveness,
                                                 fmt::format("pid {}", run.snapshot.source.pid),
                                                 run.cause, run.snapshot.time_ms, now_ms));
    }
    return summary;
}

} // namespace latmet::tool
