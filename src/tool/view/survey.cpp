#include "tool/view/survey.hpp"

#include "tool/base/error.hpp"
#include "tool/base/text.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/watch/watch.hpp"

#include <algorithm>
#include <chrono>
#include <fmt/core.h>

namespace latmet::tool {

struct NamedRuns {
    std::string name;
    publish::Liveness state = publish::Liveness::dead;
    std::vector<Run> runs;
    Snapshot totals;
};

namespace {

using publish::Liveness;

constexpr int64_t minute_ms = 60000;
// A death is news for this long. After that it shows only in its own service's view.
constexpr int64_t news_ms = 10 * minute_ms;
// For a service that left nothing behind.
constexpr int64_t remembered_ms = 60 * minute_ms;

std::vector<std::string> visit_services(const std::vector<std::string> &targets,
                                        const std::function<void(NamedRuns &)> &visit) {
    FoundRuns found = current_runs(targets);
    std::map<std::string, NamedRuns> services;
    for (Run &run : found.runs) {
        NamedRuns &service = services[run.snapshot.source.name];
        service.name = run.snapshot.source.name;
        service.state = std::min(service.state, run.liveness);
        service.runs.push_back(std::move(run));
    }
    for (auto &[name, service] : services) {
        std::vector<Snapshot> snapshots;
        for (const Run &run : service.runs)
            snapshots.push_back(run.snapshot);
        service.totals = add(snapshots);
        visit(service);
    }
    return found.problems;
}

int64_t wall_clock_ms() {
    using namespace std::chrono;
    return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

Alarm silence_of(const Run &run, int64_t now_ms) {
    const int64_t time_ms = run.snapshot.time_ms;
    const uint64_t pid = run.snapshot.source.pid;
    return {name_of(run.liveness),
            std::to_string(pid),
            fmt::format("pid {} last published at {}", pid, worded_time(time_ms, now_ms)),
            {},
            run.liveness != Liveness::dead || now_ms - time_ms < news_ms};
}

// The runs whose figures are the service's present: those that exist, or else those that died.
std::vector<const Snapshot *> present_runs(const NamedRuns &service) {
    std::vector<const Snapshot *> runs;
    for (const Run &run : service.runs) {
        if (run.liveness != Liveness::dead || service.state == Liveness::dead)
            runs.push_back(&run.snapshot);
    }
    return runs;
}

Summary summary_of(const NamedRuns &service, int64_t now_ms) {
    Summary summary;
    summary.service = service.name;
    summary.state = name_of(service.state);
    if (service.state != Liveness::live)
        summary.since = "since " + worded_time(service.totals.time_ms, now_ms);
    for (const Run &run : service.runs) {
        summary.processes += run.liveness != Liveness::dead ? 1 : 0;
        if (run.liveness != Liveness::live)
            summary.alarms.push_back(silence_of(run, now_ms));
    }
    const size_t silences = summary.alarms.size();
    summary.add_incidents(present_runs(service));
    if (service.state == Liveness::dead) {
        // What was stuck when it died may tell why, and is stuck no longer.
        summary.figures.stuck.clear();
        for (size_t i = silences; i < summary.alarms.size(); i++) {
            summary.alarms[i].kind = "was " + summary.alarms[i].kind;
            summary.alarms[i].is_current = false;
        }
    }
    return summary;
}

} // namespace

void Survey::require_every_target() const {
    for (const std::string &target : targets_) {
        // It says what is wrong. Once there is a run, a bad file beside it is only a notice.
        if (find_runs(target).runs.empty())
            require_runs(target);
    }
}

Overview Survey::read(const Focus &focus) {
    Overview overview;
    overview.time_ms = overview.now_ms = wall_clock_ms();
    for (auto &[name, known] : known_)
        known.is_found = false;
    overview.notices =
        visit_services(targets_, [&](NamedRuns &service) { take(service, focus, overview); });
    for (auto &[name, known] : known_) {
        if (!known.is_found &&
            (overview.now_ms - known.seen_ms < remembered_ms || name == focus.service))
            take_vanished(known, focus, overview);
        if (std::abs(overview.now_ms - known.viewed_ms) > minute_ms && known.is_found)
            known.rows = {};
    }
    std::erase_if(known_, [&](const auto &each) {
        return overview.now_ms - each.second.seen_ms >= remembered_ms &&
               each.first != focus.service;
    });
    if (overview.services.empty())
        overview.notices.push_back(fmt::format("Nothing is publishing; {}", how_to_publish));
    else if (!overview.view && !focus.service.empty())
        overview.notices.push_back(worded_name(focus.service) + " is not published here.");
    overview.sort();
    return overview;
}

void Survey::take(NamedRuns &service, const Focus &focus, Overview &overview) {
    Known &known = known_[service.name];
    // A later run has exited and left nothing, which uncovers an older crash.
    if (service.state == Liveness::dead && service.totals.time_ms < known.published_ms)
        return;
    known.is_found = true;
    known.seen_ms = overview.now_ms;
    known.published_ms = service.totals.time_ms;

    const std::vector<const Snapshot *> runs = present_runs(service);
    std::vector<Snapshot> outermost;
    std::vector<const Snapshot *> pointers;
    outermost.reserve(runs.size());
    for (const Snapshot *run : runs)
        pointers.push_back(&outermost.emplace_back(outermost_calls(*run)));
    known.outermost.update(pointers);

    ServiceView view;
    view.summary = summary_of(service, overview.now_ms);
    const Wording stuck = view.summary.figures.stuck;
    if (service.state == Liveness::live)
        view.summary.figures = figures_of(focus.window.is_all() ? outermost_calls(service.totals)
                                                                : known.outermost.window());
    view.summary.figures.stuck = stuck;
    overview.services.push_back(known.summary = view.summary);
    if (!focus.wants(service.name))
        return;

    known.viewed_ms = overview.now_ms;
    known.rows.update(runs);
    view.is_window = !focus.window.is_all() && known.rows.is_window();
    view.window = view.is_window ? known.rows.window() : service.totals;
    view.trend = known.rows.trend();
    for (const Run &run : service.runs) {
        if (std::find(runs.begin(), runs.end(), &run.snapshot) != runs.end())
            view.processes.push_back(summary_of_run(
                run.snapshot, known.outermost.window_of(run.snapshot), name_of(run.liveness)));
    }
    view.totals = std::move(service.totals);
    view.complete();
    overview.take(std::move(view), focus);
}

void Survey::take_vanished(Known &known, const Focus &focus, Overview &overview) {
    ServiceView view;
    Summary &summary = view.summary;
    summary.service = known.summary.service;
    summary.state = known.summary.state == "dead" ? "dead" : "exited";
    const Wording time = worded_time(known.published_ms, overview.now_ms);
    summary.since = "after " + time;
    summary.alarms = {{summary.state, {}, summary.since + ", and its files are gone", {}, false}};
    overview.services.push_back(summary);
    if (summary.service != focus.service)
        return;
    view.totals = known.rows.totals();
    view.totals.open.clear();
    view.window = known.rows.window();
    view.is_window = known.rows.is_window();
    view.trend = known.rows.trend();
    view.window.source.name = summary.service;
    view.window.time_ms = known.published_ms;
    view.complete();
    overview.take(std::move(view), focus);
}

std::vector<Alarm> alarms_of(const std::vector<std::string> &targets,
                             const std::vector<Snapshot> &sources) {
    std::vector<std::string> daemons;
    std::remove_copy_if(targets.begin(), targets.end(), std::back_inserter(daemons),
                        is_file_target);
    Summary summary;
    const auto take = [&](const NamedRuns &service) {
        for (const Run &run : service.runs) {
            if (run.liveness != Liveness::live)
                summary.alarms.push_back(silence_of(run, 0));
        }
    };
    if (!daemons.empty())
        visit_services(daemons, take);
    std::vector<const Snapshot *> runs;
    for (const Snapshot &source : sources)
        runs.push_back(&source);
    summary.add_incidents(runs);
    return summary.alarms;
}

} // namespace latmet::tool
