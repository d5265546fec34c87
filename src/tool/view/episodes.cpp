#include "tool/view/episodes.hpp"

#include "settings/values.hpp"
#include "tool/base/fmt.hpp"
#include "tool/model/rules.hpp"
#include "tool/table/write.hpp"

#include <algorithm>
#include <set>

namespace latmet::tool {
namespace {

// The most calls of each kind that a crash shows.
constexpr size_t most_calls = 6;

bool has_call_inside(const OpenCall &call, const std::vector<OpenCall> &open) {
    return std::ranges::any_of(open, [&](const OpenCall &inner) {
        return inner.thread == call.thread && inner.path.size() > call.path.size() &&
               inner.path.starts_with(call.path) && inner.path[call.path.size()] == '/';
    });
}

// A deadlock may be found before its calls are old enough to be stuck.
bool is_stalled(const OpenCall &call, const Snapshot &run) {
    return call.stuck || std::ranges::any_of(run.deadlocks, [&](const auto &cycle) {
               return std::ranges::find(cycle, call.thread) != cycle.end();
           });
}

// The innermost open calls that are stalled, or those that are not.
std::vector<Wording> worded_calls(const Snapshot &run, bool stalled) {
    std::vector<Wording> lines;
    std::vector<const OpenCall *> calls;
    for (const OpenCall &call : run.open) {
        if (is_stalled(call, run) == stalled && !has_call_inside(call, run.open))
            calls.push_back(&call);
    }
    // Workers that wait for work have the oldest calls, and must not crowd out the other rows.
    const bool is_crowded = !stalled && calls.size() > most_calls;
    std::set<std::string_view> rows;
    size_t shown = 0;
    for (const OpenCall *each : calls) {
        const OpenCall &call = *each;
        if (shown == most_calls || (is_crowded && !rows.insert(call.path).second))
            continue;
        shown++;
        lines.push_back(
            fmt::format("it was {} into {}", readable_duration(call.age_ns), worded_open(call)));
        if (!call.trace_id.empty())
            lines.push_back(worded_trace(call.trace_id));
        if (!call.stack.empty())
            lines.push_back(worded_stack(call.stack));
    }
    if (calls.size() > shown)
        lines.push_back("and in " + counted(calls.size() - shown, "more call"));
    return lines;
}

Episode crash_of(const Snapshot &run) {
    Episode crash{Episode::crash, run.source.pid, run.run_began_ms, run.time_ms};
    crash.ends_in_crash = true;
    crash.alarm = {"crashed", "crashed " + run.source.run, {}, worded_calls(run, false)};
    crash.stuck_calls = worded_calls(run, true);
    crash.has_open_calls = !run.open.empty();
    if (!crash.has_open_calls)
        crash.alarm.lines = {"it was in no timed call"};
    return crash;
}

// The run of the incident's culprit, or else of a victim.
const SeenRun &witness_of(const Incident &incident, const std::vector<SeenRun> &runs) {
    const uint64_t pid = incident.is_culprit_unseen && !incident.victims.empty()
                             ? incident.victims.front().threads.begin()->first
                             : incident.pid;
    const auto own =
        std::ranges::find(runs, pid, [](const SeenRun &run) { return run.calls->source.pid; });
    return own != runs.end() ? *own : runs.back();
}

Episode episode_of(const Incident &incident, const SeenRun &run, bool name_the_process) {
    const int64_t end_ms = run.calls->time_ms;
    Episode episode{incident.is_deadlock ? Episode::deadlock : Episode::stall,
                    run.calls->source.pid,
                    end_ms - static_cast<int64_t>(incident.age_ns / millisecond), end_ms};
    // A deadlock has no age if its threads are in no timed call.
    if (incident.age_ns == 0)
        episode.begin_ms = run.first_ms;
    episode.ends_in_crash = run.has_crashed;
    episode.alarm = alarm_for(incident, name_the_process);
    for (const OpenCall &culprit : incident.culprits)
        episode.culprits.emplace(incident.pid, culprit.thread);
    if (!incident.is_deadlock && incident.victims.empty())
        episode.lone_path = incident.culprits.front().path;
    episode.age_ns = incident.age_ns;
    return episode;
}

// A file lock's holder has the thread 0 in a sighting that lacks its process's calls.
bool has_culprit_of(const Episode &episode, const Episode &other) {
    return std::ranges::any_of(other.culprits, [&](const auto &thread) {
        return episode.culprits.contains(thread) || episode.culprits.contains({thread.first, 0});
    });
}

bool is_same_incident(const Episode &a, const Episode &b) {
    const bool overlap =
        std::max(a.begin_ms, b.begin_ms) + clock_slack_ms < std::min(a.end_ms, b.end_ms);
    const bool end_together = std::abs(a.end_ms - b.end_ms) <= clock_slack_ms;
    if (a.kind == Episode::crash || b.kind == Episode::crash || !(overlap || end_together))
        return false;
    // Two calls that are stuck on their own may be spans, which only began on the same thread.
    if (!a.lone_path.empty() && !b.lone_path.empty())
        return a.lone_path == b.lone_path;
    return has_culprit_of(a, b) || has_culprit_of(b, a);
}

Episode joined_episode(Episode a, Episode b) {
    const auto rank = [](const Episode &episode) {
        return std::tuple(episode.kind, episode.lone_path.empty(), episode.age_ns, episode.end_ms);
    };
    if (rank(a) < rank(b))
        std::swap(a, b);
    a.begin_ms = std::min(a.begin_ms, b.begin_ms);
    a.end_ms = std::max(a.end_ms, b.end_ms);
    a.goes_on = a.goes_on || b.goes_on;
    a.ends_in_crash = a.ends_in_crash || (b.ends_in_crash && b.pid == a.pid);
    a.culprits.merge(b.culprits);
    return a;
}

} // namespace

std::vector<Episode> episodes_in(const std::vector<SeenRun> &runs) {
    std::vector<Episode> episodes;
    std::vector<const Snapshot *> snapshots;
    for (const SeenRun &run : runs) {
        snapshots.push_back(run.calls);
        if (run.has_crashed)
            episodes.push_back(crash_of(*run.calls));
    }
    for (const Incident &incident : find_incidents(snapshots))
        episodes.push_back(episode_of(incident, witness_of(incident, runs), runs.size() > 1));
    return episodes;
}

void add_episode(std::vector<Episode> &episodes, Episode added) {
    for (size_t i = episodes.size(); i-- > 0;) {
        if (!is_same_incident(episodes[i], added))
            continue;
        added = joined_episode(std::move(episodes[i]), std::move(added));
        episodes.erase(episodes.begin() + static_cast<ptrdiff_t>(i));
    }
    episodes.push_back(std::move(added));
}

void turn_back(Snapshot &calls, int64_t time_ms, const std::vector<Rule> &rules) {
    const uint64_t back_ns = static_cast<uint64_t>(calls.time_ms - time_ms) * millisecond;
    std::erase_if(calls.open, [&](const OpenCall &call) { return call.age_ns <= back_ns; });
    for (OpenCall &call : calls.open) {
        call.age_ns -= back_ns;
        call.cpu_ns = call.runqueue_ns = stats::unknown;
    }
    calls.time_ms = time_ms;
    const auto was_stuck = [&](const OpenCall &call) {
        const uint64_t stuck_ns = value_in(rules, settings::Key::stuck, call.path)
                                      .value_or(settings::SiteValues().stuck_ns);
        return call.stuck && call.age_ns + clock_slack_ms * millisecond >= stuck_ns;
    };
    // Some call was stuck then. If none was by these rules, they have changed since.
    if (std::ranges::any_of(calls.open, was_stuck) || !calls.deadlocks.empty()) {
        for (OpenCall &call : calls.open)
            call.stuck = was_stuck(call);
    }
}

} // namespace latmet::tool
