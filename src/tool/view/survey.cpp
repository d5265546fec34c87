#include "tool/view/survey.hpp"

#include "os/time.hpp"
#include "stats/arithmetic.hpp"
#include "tool/base/fmt.hpp"
#include "tool/input/history.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/view/slow_calls.hpp"
#include "tool/view/states.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

using service::Liveness;

constexpr int64_t minute_ms = 60000;
// How long a service stays in the list after its files have gone.
constexpr int64_t remembered_ms = 60 * minute_ms;
constexpr int64_t shortest_trend_ms = 5 * minute_ms;
// A trend is reused for this many times as long as it took to read, which bounds its cost.
constexpr uint64_t trend_reuse_factor = 30;
// After this many intervals have been appended, the trend is read again in full, so that it is
// thinned as the history is.
constexpr size_t most_added_intervals = 30;
// A service younger than this may have no history point yet, although it keeps history.
constexpr uint64_t young_service_ns = 20 * second;
// A service that exited this recently may only be between two short-lived workers.
constexpr int64_t worker_gap_ms = 20000;

bool can_use_history(const Service &service, const Window &window) {
    return service.keeps_totals && !window.is_latest() &&
           (service.total.uptime_ns < young_service_ns || has_history(service));
}

// The snapshots that a Follower is given when there is no history.
std::vector<const Snapshot *> parts_of(const Service &service) {
    return service.keeps_totals ? std::vector{&service.total} : present_runs(service);
}

bool lists_processes(const Service &service, const Focus &focus) {
    return !focus.on_view && (focus.lists_any_process || service.runs.size() > 1);
}

// Updates the follower with one row of each snapshot.
void follow_row(Follower &follower, const std::vector<const Snapshot *> &parts,
                const std::string &path) {
    std::vector<Snapshot> rows;
    std::vector<const Snapshot *> pointers;
    rows.reserve(parts.size());
    pointers.reserve(parts.size());
    for (const Snapshot *part : parts)
        pointers.push_back(&rows.emplace_back(only_row(*part, path)));
    follower.update(pointers);
}

int64_t beginning_of(const Window &window, const Snapshot &total) {
    return window.is_all() ? total.run_began_ms : window.begin_ms(total.time_ms);
}

int64_t beginning_of_trend(const Window &window, const Snapshot &total) {
    return std::min(beginning_of(window, total), total.time_ms - shortest_trend_ms);
}

// A window's slow calls, and as many of the total's others as a list has room for, longest first.
std::vector<SlowCall> with_earlier_calls(std::vector<SlowCall> calls, std::vector<SlowCall> total) {
    std::set<std::string> keys;
    for (const SlowCall &call : calls)
        keys.insert(key_of(call));
    std::ranges::stable_sort(total, std::greater(), &SlowCall::ns);
    for (SlowCall &call : total) {
        if (calls.size() < stats::max_listed_slow_calls && !keys.contains(key_of(call)))
            calls.push_back(std::move(call));
    }
    std::ranges::stable_sort(calls, [](const SlowCall &a, const SlowCall &b) {
        return stats::ListedCalls<Owned>::before(a, b);
    });
    return calls;
}

void add_last_incident(Summary &summary, const Service &service, const IncidentFiles &files,
                       int64_t now_ms) {
    summary.last_incident = lately_of(service, files, summary, now_ms);
    if (const std::optional<Lately> &incident = summary.last_incident)
        summary.lately = incident->what + ' ' + worded_ago(incident->time_ms, now_ms);
}

} // namespace

Overview Survey::read(const Focus &focus) {
    Overview overview;
    overview.time_ms = overview.now_ms = static_cast<int64_t>(os::wall_ns() / millisecond);
    std::map<std::string, std::string> names; // by address
    for (auto &[name, known] : known_) {
        names[known.address] = name;
        known.is_found = false;
    }
    FoundServices found = find_services(targets_);
    overview.notices = std::move(found.problems);
    // Known services are read first, so that a new service cannot take the name of one that is
    // still there.
    std::stable_partition(
        found.addresses.begin(), found.addresses.end(),
        [&](const ServiceAddress &address) { return names.contains(address.key()); });
    for (const ServiceAddress &address : found.addresses)
        read_one(address, names[address.key()], focus, overview);

    std::erase_if(known_, [&](const auto &each) {
        return overview.now_ms - each.second.seen_ms > remembered_ms && each.first != focus.service;
    });
    for (auto &[name, known] : known_) {
        if (!known.is_found)
            take_vanished(name, known, focus, overview);
        if (overview.now_ms - known.watched.viewed_ms > minute_ms && name != focus.service)
            known.watched = {};
    }
    if (overview.services.empty())
        overview.notices.push_back(fmt::format("Nothing is publishing; {}", how_to_publish));
    else if (!overview.view && !focus.service.empty())
        overview.notices.push_back(worded_name(focus.service) + " is not published here.");
    overview.sort();
    return overview;
}

// The service's own name, with its pid or uid added if another service already has that name.
std::string Survey::name_for(const Service &service) const {
    const ServiceAddress &address = service.address;
    const std::string title = service.total.source.title();
    const std::string detail = address.is_one_run ? fmt::format("pid {}", service.total.source.pid)
                                                  : fmt::format("uid {}", address.uid);
    std::string name = title;
    for (unsigned tries = 1; known_.contains(name) && known_.at(name).is_found; tries++)
        name = fmt::format("{} ({}{})", title, detail, tries > 1 ? fmt::format(", {}", tries) : "");
    return name;
}

// `name` is empty for a service that has not been seen before.
void Survey::read_one(const ServiceAddress &address, std::string name, const Focus &focus,
                      Overview &overview) {
    std::vector<std::string> problems;
    std::optional<Service> service = read_service(address, problems, RunSnapshots::skipped);
    if (service && name.empty())
        name = name_for(*service);
    if (service && service->keeps_totals &&
        (needs_runs(*service) || (focus.wants(name) && lists_processes(*service, focus)))) {
        problems.clear();
        service.reset();
        service = read_service(address, problems);
    }
    overview.notices.insert(overview.notices.end(), problems.begin(), problems.end());
    if (!service)
        return;
    if (service->has_moved) {
        if (known_.contains(name) && known_.at(name).address == address.key())
            known_.erase(name);
        return;
    }
    Known &known = known_[name];
    if (known.address != address.key())
        known = {address.key(), service->state, 0, 0, false, {}, {}, {}};
    // A run of latmet 0.1.0 removes its file when it exits, which can uncover an older run's crash.
    // The service has then exited, and is not dead.
    if (!service->keeps_totals && service->state == Liveness::dead &&
        service->last_word_ms < known.published_ms)
        return;
    known.is_found = true;
    known.state = service->state;
    known.seen_ms = overview.now_ms;
    known.published_ms = service->last_word_ms;

    ServiceView view = view_of(*service, known, focus, focus.wants(name), overview.now_ms);
    view.summary.service = name;
    overview.services.push_back(view.summary);
    if (focus.wants(name))
        overview.take(std::move(view), focus);
}

ServiceView Survey::view_of(Service &service, Known &known, const Focus &focus, bool in_full,
                            int64_t now_ms) {
    const Window &window = focus.window;
    ServiceView view;
    view.summary = summary_of(service, now_ms);
    const IncidentFiles files(service);
    add_last_incident(view.summary, service, files, now_ms);
    const Snapshot &total = service.total;
    const bool uses_history = can_use_history(service, window);
    Watched &watched = known.watched;
    if (std::string path = main_row_of(total); path != known.main_row) {
        known.main_row = std::move(path);
        known.figures = watched.processes = {};
    }
    Snapshot one_row;
    if (window.is_all()) {
        one_row = only_row(total, known.main_row);
    } else if (uses_history) {
        std::optional<Snapshot> found = window_of(
            service, {window.begin_ms(total.time_ms)},
            in_full ? read_worst_calls(service) : std::vector<SlowCall>(), &service.caveats);
        view.window = found ? std::move(*found) : subtract(total, total);
        view.is_window = true;
        one_row = only_row(view.window, known.main_row);
    } else {
        follow_row(known.figures, parts_of(service), known.main_row);
        one_row = known.figures.window();
    }
    // A service that has ended shows no figures, which would look like work that is going on.
    const bool is_saved = view.summary.state.empty();
    const bool has_just_exited =
        service.state == Liveness::exited && now_ms - service.last_word_ms < worker_gap_ms;
    if (service.state == Liveness::live || is_saved || has_just_exited)
        view.summary.figures = figures_of(one_row, view.summary.figures.stuck);
    if (!in_full)
        return view;

    if (uses_history) {
        watched.rows = {};
        refresh_trend(watched, service, window);
        view.trend = watched.trend;
    } else {
        watched.rows.update(parts_of(service));
        view.trend = watched.rows.trend();
        view.is_window = !window.is_all() && watched.rows.is_window();
        if (view.is_window)
            view.window = watched.rows.window();
        if (!window.is_all() && !window.is_latest())
            view.remarks.emplace_back("no history");
    }
    if (!view.is_window)
        view.window = total;
    watched.viewed_ms = now_ms;
    if (lists_processes(service, focus))
        add_processes(view, service, known);
    for (const std::string &caveat : service.caveats)
        view.notices.push_back("Incomplete: " + worded_name(caveat));
    add_past(view, service, files, watched, window);
    view.totals = std::move(service.total);
    if (uses_history && view.is_window)
        view.totals.slow_calls = with_earlier_calls(view.window.slow_calls, view.totals.slow_calls);
    view.complete();
    return view;
}

void Survey::add_processes(ServiceView &view, const Service &service, Known &known) {
    Watched &watched = known.watched;
    std::vector<const Snapshot *> runs;
    runs.reserve(service.runs.size());
    for (const Run &run : service.runs)
        runs.push_back(&run.snapshot);
    follow_row(watched.processes, runs, known.main_row);
    for (const Run &run : service.runs) {
        const Snapshot &snapshot = run.snapshot;
        const bool is_live = run.liveness == Liveness::live;
        ProcessSummary &process = view.processes.emplace_back(
            summary_of_run(snapshot, is_live ? watched.processes.window_of(snapshot) : Snapshot(),
                           name_of(run.liveness)));
        if (!is_live)
            process.since = "since " + worded_time(snapshot.time_ms, watched.viewed_ms);
        if (!exists(run))
            process.figures.stuck.clear();
    }
}

void Survey::add_past(ServiceView &view, const Service &service, const IncidentFiles &files,
                      Watched &watched, const Window &window) {
    const Snapshot &total = service.total;
    // The figures may begin before the time that was asked for.
    const int64_t since_ms = std::min(
        beginning_of(window, total),
        view.is_window ? total.time_ms - static_cast<int64_t>(view.window.window_ns / millisecond)
                       : INT64_MAX);
    watched.past.read(service, files, {std::min(since_ms, beginning_of_trend(window, total))});
    watched.past.add_alarms(view.summary.alarms, since_ms, watched.viewed_ms);
    view.marks = watched.past.marks();
    if (watched.past.has_lost_calls(since_ms))
        view.notices.emplace_back(Past::lost_calls_notice);
    const std::optional<Lately> &incident = view.summary.last_incident;
    if (incident && incident->time_ms < since_ms)
        view.notices.push_back(
            fmt::format("It {} at {}. To see that time, choose the window {}.", incident->what,
                        worded_time(incident->time_ms, watched.viewed_ms), incident->window));
    for (const std::string &fault : files.faults())
        view.notices.push_back("Incomplete: " + worded_name(fault));
}

// Appends the history's new intervals to the trend if it can, and otherwise reads the trend in
// full.
void Survey::refresh_trend(Watched &watched, const Service &service, const Window &window) {
    const uint64_t began_ns = os::monotonic_ns();
    if (watched.trend_window == window.name && began_ns < watched.trend_due_ns)
        return;
    const Snapshot &total = service.total;
    Trend &trend = watched.trend;
    const int64_t since_ms = beginning_of_trend(window, total);
    // The last interval was still growing when it was read, so it is read again.
    trend.drop_last();
    bool can_extend = watched.trend_window == window.name && !trend.intervals().empty() &&
                      trend.intervals().back().end_ms > since_ms &&
                      watched.added_intervals < most_added_intervals;
    if (can_extend) {
        const size_t size = trend.intervals().size();
        const int64_t end_ms = trend.intervals().back().end_ms;
        for_each_interval(service, {end_ms}, [&](const Snapshot &interval) {
            const auto length_ms = static_cast<int64_t>(interval.window_ns / millisecond);
            if (interval.time_ms <= end_ms)
                return;
            // If the history point at the trend's end has been thinned out, this interval overlaps
            // the trend.
            can_extend = can_extend && interval.time_ms - length_ms > end_ms - clock_slack_ms;
            trend.add(interval);
        });
        watched.added_intervals += saturating_subtract(trend.intervals().size(), size + 1);
        trend.forget_before(since_ms);
    }
    if (!can_extend) {
        trend = {};
        watched.added_intervals = 0;
        for_each_interval(service, {since_ms},
                          [&](const Snapshot &interval) { trend.add(interval); });
    }
    watched.trend_window = window.name;
    watched.trend_due_ns = began_ns + trend_reuse_factor * (os::monotonic_ns() - began_ns);
}

// Lists a service whose files have gone, with the last figures that were read from it.
void Survey::take_vanished(const std::string &name, const Known &known, const Focus &focus,
                           Overview &overview) {
    ServiceView view;
    Summary &summary = view.summary;
    summary.service = name;
    summary.state = name_of(known.state == Liveness::dead ? Liveness::dead : Liveness::exited);
    summary.since = "after " + worded_time(known.published_ms, overview.now_ms);
    summary.alarms = {{summary.state, {}, summary.since + ", and its files are gone", {}, false}};
    overview.services.push_back(summary);
    if (name != focus.service)
        return;
    const Follower &rows = known.watched.rows;
    view.totals = rows.totals();
    view.totals.open.clear();
    view.window = rows.window();
    view.window.source.name = name;
    view.window.time_ms = known.published_ms;
    view.is_window = rows.is_window();
    view.trend = rows.trend();
    view.complete();
    overview.take(std::move(view), focus);
}

} // namespace latmet::tool
