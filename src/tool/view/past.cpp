#include "tool/view/past.hpp"

#include "tool/base/fmt.hpp"
#include "tool/table/write.hpp"
#include "tool/view/states.hpp"

#include <algorithm>
#include <deque>

namespace latmet::tool {
namespace {

constexpr int64_t hour_ms = int64_t{60} * 60 * 1000;
constexpr int64_t day_ms = 24 * hour_ms;
// A window that is named to the reader must still hold the incident when the reader has chosen it.
constexpr int64_t time_to_look_ms = int64_t{10} * 60 * 1000;

using Group = std::vector<const Sighting *>;

// A run that dies in a stall leaves the same calls in two files. Only the stall file tells when a
// deadlock began whose threads are in no call.
bool is_repeated_by_crash(const Sighting &stall, const std::vector<Sighting> &sightings) {
    const auto is_its_crash = [&](const Sighting &other) {
        return other.is_crash && other.run == stall.run && other.last_ms == stall.last_ms;
    };
    return !stall.is_crash && !stall.has_deadlock && std::ranges::any_of(sightings, is_its_crash);
}

// Groups the sightings of different runs that were taken within `together_ms`, since a victim's
// culprit may be in another process.
std::vector<Group> groups_in(const std::vector<Sighting> &sightings, const Span &span,
                             int64_t together_ms) {
    std::vector<Group> groups;
    for (const Sighting &sighting : sightings) {
        if (sighting.last_ms < span.since_ms || sighting.last_ms > span.until_ms ||
            is_repeated_by_crash(sighting, sightings))
            continue;
        const auto is_of_same_process = [&](const Sighting *other) {
            return other->pid == sighting.pid;
        };
        if (groups.empty() || sighting.last_ms - groups.back().front()->last_ms > together_ms ||
            std::ranges::any_of(groups.back(), is_of_same_process))
            groups.emplace_back();
        groups.back().push_back(&sighting);
    }
    return groups;
}

// When a stall changes, its run begins another file at its next tick. Until then the old one holds.
Group sightings_at(const std::vector<Sighting> &sightings, int64_t time_ms, int64_t period_ms) {
    Group group;
    for (const Sighting &sighting : sightings) {
        const auto takes_over_later = [&](const Sighting &next) {
            return next.run == sighting.run && time_ms < next.first_ms &&
                   next.first_ms - sighting.last_ms <= period_ms + period_ms / 2;
        };
        if (sighting.first_ms <= time_ms &&
            (time_ms < sighting.last_ms || std::ranges::any_of(sightings, takes_over_later)))
            group.push_back(&sighting);
    }
    return group;
}

// Holds the snapshots that its SeenRuns point to.
struct ReadGroup {
    std::deque<Snapshot> snapshots;
    std::vector<SeenRun> runs;

    ReadGroup(const IncidentFiles &files, const Group &group) {
        for (const Sighting *sighting : group) {
            if (std::optional<Snapshot> calls = files.read(*sighting))
                runs.push_back({&snapshots.emplace_back(std::move(*calls)), sighting->first_ms,
                                sighting->is_crash});
        }
    }
};

// A run that died while it published has a last snapshot that is older than its totals.
int64_t time_of_death(const Service &service, const std::vector<Episode> &episodes) {
    const auto is_as_new_as_total = [&](const Episode &episode) {
        return episode.kind == Episode::crash && episode.end_ms == service.total.time_ms;
    };
    const std::vector<const Snapshot *> last = present_runs(service);
    return last.empty() || std::ranges::any_of(episodes, is_as_new_as_total) ? service.total.time_ms
                                                                             : last[0]->time_ms;
}

std::string worded_start(const RunStart &start) {
    return start.pid != 0 ? fmt::format("pid {} started", start.pid) : "it started again";
}

Alarm alarm_of_stall(const Episode &episode, int64_t now_ms) {
    Alarm alarm = episode.alarm;
    alarm.kind.insert(0, "was ");
    alarm.key = fmt::format("was {} {}", alarm.key, episode.end_ms);
    const std::string place = episode.pid != 0 ? fmt::format("in pid {}, ", episode.pid) : "";
    alarm.lines.insert(alarm.lines.begin(),
                       fmt::format("{}from {} {}", place, worded_time(episode.begin_ms, 0),
                                   episode.ends_in_crash
                                       ? "until it crashed"
                                       : "to " + worded_time(episode.end_ms, now_ms)));
    return alarm;
}

} // namespace

std::optional<Lately> lately_of(const Service &service, const IncidentFiles &files,
                                const Summary &summary, int64_t now_ms) {
    const int64_t end_ms = service.total.time_ms;
    const auto rank = [](const Sighting &sighting) {
        return std::tuple(sighting.is_crash || sighting.has_deadlock, sighting.last_ms,
                          sighting.is_crash);
    };
    // The alarms tell of the service's death, and of a stall that its runs still see.
    const int64_t over_by_ms =
        summary.figures.stuck.empty() && service.state != service::Liveness::dead
            ? end_ms
            : end_ms - 2 * static_cast<int64_t>(service.total.period_ns / millisecond) - 1000;
    const Sighting *worst = nullptr;
    for (const Sighting &sighting : files.sightings()) {
        const bool is_severe = std::get<0>(rank(sighting));
        const bool is_recent =
            std::max(now_ms, end_ms) - sighting.last_ms < (is_severe ? day_ms : hour_ms);
        const bool is_over = sighting.last_ms <= over_by_ms ||
                             (sighting.is_crash && service.state != service::Liveness::dead);
        if (is_recent && is_over && (worst == nullptr || rank(sighting) > rank(*worst)))
            worst = &sighting;
    }
    if (worst == nullptr)
        return {};
    Lately lately{worst->is_crash ? "crashed" : "was stuck", worst->last_ms,
                  end_ms - worst->last_ms < hour_ms - time_to_look_ms ? "1h" : "24h"};
    if (!worst->is_crash && worst->has_deadlock)
        lately.what = "was deadlocked";
    return lately;
}

void Past::read(const Service &service, const IncidentFiles &files, const Span &span) {
    const Snapshot &total = service.total;
    const bool ends_earlier = span.until_ms < total.time_ms;
    const bool is_dead = service.state == service::Liveness::dead && !ends_earlier;
    episodes_.clear();
    alarms_at_end_.clear();
    starts_.clear();
    // A stall file that is newer than the total tells of what the next reading will find.
    read_sightings(files, {span.since_ms, std::min(span.until_ms, total.time_ms)},
                   static_cast<int64_t>(total.period_ns / millisecond) + 1000);
    death_ms_ = is_dead ? time_of_death(service, episodes_) : 0;
    if (ends_earlier) {
        take_end(total, files, span.until_ms);
    } else if (!is_dead) {
        std::vector<SeenRun> runs;
        for (const Snapshot *run : present_runs(service))
            runs.push_back({run, run->time_ms, false});
        take_present(runs);
    }
    for (const Episode &episode : episodes_) {
        if (episode.kind == Episode::crash)
            starts_.insert({episode.begin_ms, episode.pid});
    }
    if (!starts_.empty()) {
        for (const RunStart &start : files.starts())
            starts_.insert(start);
        std::erase_if(starts_,
                      [&](const RunStart &start) { return start.time_ms > span.until_ms; });
    }
    std::ranges::stable_sort(episodes_, std::greater(), [](const Episode &episode) {
        const bool is_severe = episode.kind != Episode::stall || episode.ends_in_crash;
        return std::tuple(is_severe, episode.end_ms - (is_severe ? 0 : episode.begin_ms),
                          episode.kind);
    });
}

void Past::keep_only_crashes() {
    std::erase_if(episodes_, [](const Episode &episode) { return !episode.ends_in_crash; });
}

void Past::read_sightings(const IncidentFiles &files, const Span &span, int64_t together_ms) {
    std::map<std::string, std::vector<Episode>> found;
    for (const Group &group : groups_in(files.sightings(), span, together_ms)) {
        std::string key;
        for (const Sighting *sighting : group)
            key += fmt::format("{} {} {}\n", sighting->file, sighting->run, sighting->last_ms);
        const auto known = found_.find(key);
        found[key] = known != found_.end() ? std::move(known->second)
                                           : episodes_in(ReadGroup(files, group).runs);
        for (const Episode &episode : found[key])
            add_episode(episodes_, episode);
    }
    found_ = std::move(found);
}

void Past::take_present(const std::vector<SeenRun> &runs) {
    for (Episode &episode : episodes_in(runs)) {
        episode.goes_on = true;
        alarms_at_end_.push_back(episode.alarm);
        add_episode(episodes_, std::move(episode));
    }
}

void Past::take_end(const Snapshot &total, const IncidentFiles &files, int64_t until_ms) {
    const auto period_ms = static_cast<int64_t>(total.period_ns / millisecond);
    ReadGroup read(files, sightings_at(files.sightings(), until_ms, period_ms));
    for (Snapshot &calls : read.snapshots) {
        if (until_ms < calls.time_ms)
            turn_back(calls, until_ms, total.settings);
    }
    take_present(read.runs);
}

// Of the runs whose start is known. A run that has exited cleanly since may have come between.
std::optional<RunStart> Past::start_after(const Episode &crash) const {
    auto next = starts_.upper_bound({crash.end_ms, UINT64_MAX});
    if (next == starts_.end())
        return {};
    // An epoch begins with its first run, which may be known too.
    const auto same = std::next(next);
    return next->pid == 0 && same != starts_.end() && same->time_ms - next->time_ms < 1000 ? *same
                                                                                           : *next;
}

Alarm Past::alarm_of_crash(const Episode &crash, int64_t now_ms) const {
    Alarm alarm = crash.alarm;
    alarm.headline = fmt::format("after pid {} last published at {}", crash.pid,
                                 worded_time(crash.end_ms, now_ms));
    const auto tells_of_its_stall = [&](const Episode &other) {
        return other.kind != Episode::crash && other.ends_in_crash && !other.goes_on &&
               other.pid == crash.pid && other.end_ms >= crash.end_ms;
    };
    if (std::ranges::none_of(episodes_, tells_of_its_stall))
        alarm.lines.insert(alarm.lines.begin(), crash.stuck_calls.begin(), crash.stuck_calls.end());
    if (const std::optional<RunStart> start = start_after(crash))
        alarm.lines.push_back(fmt::format(
            "{} {} later", worded_start(*start),
            readable_duration(static_cast<uint64_t>(start->time_ms - crash.end_ms) * millisecond)));
    return alarm;
}

void Past::add_alarms(std::vector<Alarm> &alarms, int64_t since_ms, int64_t now_ms) const {
    std::vector<Alarm> past;
    for (const Episode &episode : episodes_) {
        const bool is_crash = episode.kind == Episode::crash;
        if (episode.goes_on || episode.end_ms < since_ms)
            continue;
        // A dead service has an alarm of its own for its last run, which comes first.
        if (is_crash && episode.end_ms == death_ms_) {
            if (episode.has_open_calls && !alarms.empty() && alarms.front().kind == "dead")
                std::ranges::copy(episode.alarm.lines, std::back_inserter(alarms.front().lines));
            continue;
        }
        Alarm alarm = is_crash ? alarm_of_crash(episode, now_ms) : alarm_of_stall(episode, now_ms);
        alarm.is_current = false;
        const auto dead = std::ranges::find_if(alarms, [&](const Alarm &other) {
            return is_crash && other.kind == "dead" &&
                   other.key == fmt::format("pid {}", episode.pid);
        });
        if (dead != alarms.end())
            dead->lines.insert(dead->lines.end(), alarm.lines.begin(), alarm.lines.end());
        else
            past.push_back(std::move(alarm));
    }
    // These say the same as the alarms from a dead service's last snapshot, and for all its runs.
    const auto is_past_stall = [](const Alarm &alarm) { return alarm.kind.starts_with("was "); };
    if (std::ranges::any_of(past, is_past_stall))
        std::erase_if(alarms, is_past_stall);
    alarms.insert(alarms.end(), past.begin(), past.end());
}

bool Past::has_lost_calls(int64_t since_ms) const {
    return std::ranges::any_of(episodes_, [&](const Episode &episode) {
        return episode.has_open_calls && episode.end_ms >= since_ms && episode.end_ms != death_ms_;
    });
}

std::vector<Mark> Past::marks() const {
    std::vector<Mark> marks;
    std::set<RunStart> restarts;
    for (const Episode &episode : episodes_) {
        if (episode.kind != Episode::crash) {
            marks.push_back({episode.alarm.kind, episode.begin_ms, episode.end_ms,
                             episode.alarm.kind + ' ' + episode.alarm.headline});
            continue;
        }
        marks.push_back({"crashed", episode.end_ms, episode.end_ms,
                         fmt::format("pid {} crashed", episode.pid)});
        if (const std::optional<RunStart> start = start_after(episode))
            restarts.insert(*start);
    }
    for (const RunStart &start : restarts)
        marks.push_back({"started", start.time_ms, start.time_ms, worded_start(start)});
    std::ranges::stable_sort(marks, {}, &Mark::begin_ms);
    return marks;
}

} // namespace latmet::tool
