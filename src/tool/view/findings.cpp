#include "tool/view/findings.hpp"

#include "tool/base/error.hpp"
#include "tool/base/fmt.hpp"
#include "tool/input/target.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/view/past.hpp"
#include "tool/view/states.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

constexpr int64_t recent_crash_ms = int64_t{60} * 60 * 1000;
// Workers that are killed together published for the last time within about a period.
constexpr int64_t together_ms = 2000;

std::vector<Service> services_of(const std::vector<std::string> &targets, const Range &range) {
    std::vector<std::string> daemons;
    std::ranges::remove_copy_if(targets, std::back_inserter(daemons), is_file_target);
    std::vector<Service> services;
    const auto take = [&](Service &service) {
        if (range.is_set() && service.address.is_one_run)
            widen_to_service(service);
        std::vector<std::string> problems; // already reported when the sources were loaded
        std::optional<Service> whole =
            needs_runs(service) ? read_service(service.address, problems) : std::nullopt;
        services.push_back(std::move(whole ? *whole : service));
    };
    if (!daemons.empty())
        for_each_service(daemons, take, RunSnapshots::skipped);
    return services;
}

// Finds what to say of one service.
class Finder {
public:
    Finder(const Service &service, const std::vector<Snapshot> &sources)
        : service_(service), files_(service), summary_(summary_of(service, 0)) {
        for (const Snapshot &source : sources) {
            if (source.source.name == service.name && source.source.is_service())
                windows_.push_back(&source);
        }
    }

    Findings in_window(Span span) {
        // The figures may begin before the time that was asked for.
        for (const Snapshot *window : windows_)
            span.since_ms =
                std::min(span.since_ms,
                         window->time_ms - static_cast<int64_t>(window->window_ns / millisecond));
        past_.read(service_, files_, span);
        if (service_.keeps_totals && span.until_ms < service_.total.time_ms)
            take_alarms_at_end();
        Findings findings = findings_since(span.since_ms);
        if (past_.has_lost_calls(span.since_ms))
            findings.notices.emplace_back(Past::lost_calls_notice);
        // The figures end at a history point, which can be minutes away.
        if (!past_.alarms_at_end().empty() && !windows_.empty() &&
            std::abs(windows_.back()->time_ms - span.until_ms) >= 1000)
            findings.notices.emplace_back(fmt::format("The alarms of {} are those of {}.",
                                                      worded_name(service_.name),
                                                      worded_time(span.until_ms, 0)));
        return findings;
    }

    Findings at_last_crash() {
        const int64_t end_ms = service_.total.time_ms;
        const auto margin_ms =
            static_cast<int64_t>(service_.total.period_ns / millisecond) + together_ms;
        int64_t crash_ms = 0;
        for (const Sighting &sighting : files_.sightings())
            crash_ms = sighting.is_crash ? sighting.last_ms : crash_ms;
        // Every process that has an alarm for being dead says what it was doing.
        int64_t since_ms = crash_ms - margin_ms;
        for (const Run &run : service_.runs) {
            if (!exists(run) && deserves_alarm(run, service_, 0))
                since_ms = std::min(since_ms, run.snapshot.time_ms - margin_ms);
        }
        Findings findings{summary_.alarms, {}, {}};
        const std::optional<Lately> lately = lately_of(service_, files_, summary_, 0);
        if (end_ms - crash_ms < recent_crash_ms) {
            past_.read(service_, files_, {since_ms});
            past_.keep_only_crashes();
            findings = findings_since(since_ms);
        }
        // Only a live service's newest figures tell the present time.
        const int64_t now_ms = service_.state == service::Liveness::live ? end_ms : 0;
        if (lately)
            findings.notices = {fmt::format("{} {} at {}. To see that time, add --since {}.",
                                            worded_name(service_.name), lately->what,
                                            worded_time(lately->time_ms, now_ms), lately->window)};
        return findings;
    }

    const IncidentFiles &files() const { return files_; }

private:
    // Runs of 0.2.0 write no stall files, but their history points have their oldest open calls.
    void take_alarms_at_end() {
        summary_.alarms = past_.alarms_at_end();
        if (!windows_.empty() && std::ranges::all_of(files_.sightings(), &Sighting::is_crash) &&
            windows_.back()->is_from_history)
            summary_.add_incidents({windows_.back()});
    }

    Findings findings_since(int64_t since_ms) {
        past_.add_alarms(summary_.alarms, since_ms, 0);
        return {summary_.alarms, past_.marks(), {}};
    }

    const Service &service_;
    IncidentFiles files_;
    Summary summary_;
    std::vector<const Snapshot *> windows_; // oldest first
    Past past_;
};

void append(Findings &all, Findings more, const Wording &prefix) {
    for (Alarm &alarm : more.alarms) {
        alarm.headline.insert(0, prefix);
        all.alarms.push_back(std::move(alarm));
    }
    for (Mark &mark : more.marks) {
        mark.text.insert(0, prefix);
        all.marks.push_back(std::move(mark));
    }
    all.notices.insert(all.notices.end(), more.notices.begin(), more.notices.end());
}

} // namespace

Findings findings_of(const std::vector<std::string> &targets, const Range &range,
                     const std::vector<Snapshot> &sources, Reach reach) {
    const std::vector<Service> services = services_of(targets, range);
    std::set<std::string> names;
    int64_t end_ms = 0;
    for (const Service &service : services) {
        names.insert(service.name);
        end_ms = std::max(end_ms, service.total.time_ms);
    }
    const bool names_services = names.size() > 1 || std::ranges::any_of(targets, is_file_target);
    Findings all;
    for (const Service &service : services) {
        Finder finder(service, sources);
        append(all,
               range.is_set() || reach == Reach::epoch
                   ? finder.in_window(span_of(range, end_ms, service))
                   : finder.at_last_crash(),
               names_services ? worded_name(service.name) + ' ' : "");
        for (const std::string &fault : finder.files().faults())
            warn(fault);
    }
    Summary saved;
    std::vector<const Snapshot *> snapshots;
    for (const Snapshot &source : sources) {
        if (!names.contains(source.source.name))
            snapshots.push_back(&source);
    }
    saved.add_incidents(snapshots);
    append(all, {saved.alarms, {}, {}}, "");
    // One service's past must not push another's present out of sight.
    std::stable_partition(all.alarms.begin(), all.alarms.end(),
                          [](const Alarm &alarm) { return !alarm.is_past(); });
    std::ranges::stable_sort(all.marks, {}, &Mark::begin_ms);
    return all;
}

Range range_of_trouble(const std::vector<std::string> &targets) {
    if (std::ranges::any_of(targets, is_file_target))
        return {};
    for (const Service &service : services_of(targets, {})) {
        const std::optional<Lately> lately =
            lately_of(service, IncidentFiles(service), summary_of(service, 0), 0);
        if (lately && lately->time_ms < service.total.run_began_ms)
            return {"24h", {}};
    }
    return {};
}

} // namespace latmet::tool
