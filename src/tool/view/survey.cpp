#include "tool/view/survey.hpp"

#include "os/time.hpp"
#include "tool/input/history.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/view/states.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace latmet::tool {
namespace {

using publish::Liveness;

constexpr int64_t minute_ms = 60000;
// For a service that left nothing behind.
constexpr int64_t remembered_ms = 60 * minute_ms;
constexpr int64_t shortest_trend_ms = 5 * minute_ms;
// A trend is kept this many times as long as it took to read.
constexpr uint64_t trend_life_for_each_ns = 50;
// A service this young may have no moment yet, and one whose workers come and go may have been
// between two of them for this long.
constexpr int64_t a_while_ms = 20000;

bool can_use_history(const Service &service, const Window &window) {
    return service.keeps_totals && !window.is_latest() &&
           (service.total.uptime_ns < a_while_ms * millisecond || has_history(service));
}

// What to take the latest window of, where there is no history.
std::vector<const Snapshot *> parts_of(const Service &service) {
    return service.keeps_totals ? std::vector{&service.total} : present_runs(service);
}

void follow_outermost(Follower &follower, const std::vector<const Snapshot *> &parts) {
    std::vector<Snapshot> outermost;
    std::vector<const Snapshot *> pointers;
    outermost.reserve(parts.size());
    pointers.reserve(parts.size());
    for (const Snapshot *part : parts)
        pointers.push_back(&outermost.emplace_back(outermost_calls(*part)));
    follower.update(pointers);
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
    // Newcomers go last, so that they take only the names of those that have gone.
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

// The name is empty for a newcomer.
void Survey::read_one(const ServiceAddress &address, std::string name, const Focus &focus,
                      Overview &overview) {
    std::vector<std::string> problems;
    const bool is_wanted = !name.empty() && focus.wants(name);
    std::optional<Service> service =
        read_service(address, problems, is_wanted ? RunSnapshots::read : RunSnapshots::skipped);
    if (service && name.empty())
        name = name_for(*service);
    if (service && !is_wanted && service->keeps_totals &&
        (focus.wants(name) || needs_runs(*service))) {
        problems.clear();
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
        known = {address.key(), service->state, 0, 0, false, {}, {}};
    // A later run of latmet 0.1.0 has exited and left nothing, which uncovers an older crash.
    if (!service->keeps_totals && service->state == Liveness::dead &&
        service->last_word_ms < known.published_ms)
        return;
    known.is_found = true;
    known.state = service->state;
    known.seen_ms = overview.now_ms;
    known.published_ms = service->last_word_ms;

    ServiceView view = view_of(*service, known, focus.window, focus.wants(name), overview.now_ms);
    view.summary.service = name;
    overview.services.push_back(view.summary);
    if (focus.wants(name))
        overview.take(std::move(view), focus);
}

ServiceView Survey::view_of(Service &service, Known &known, const Window &window, bool in_full,
                            int64_t now_ms) {
    ServiceView view;
    view.summary = summary_of(service, now_ms);
    const Snapshot &total = service.total;
    const bool uses_history = can_use_history(service, window);
    Watched &watched = known.watched;
    Snapshot outermost;
    if (window.is_all()) {
        outermost = outermost_calls(total);
    } else if (uses_history) {
        std::optional<Snapshot> found = window_of(service, {window.begin_ms(total.time_ms)});
        view.window = found ? std::move(*found) : subtract(total, total);
        view.is_window = true;
        outermost = outermost_calls(view.window);
    } else {
        follow_outermost(known.outermost, parts_of(service));
        outermost = known.outermost.window();
    }
    // Old figures would pass for work that is going on.
    if (service.state == Liveness::live || view.summary.state.empty() ||
        (service.state == Liveness::exited && now_ms - service.last_word_ms < a_while_ms))
        view.summary.figures = figures_of(outermost, view.summary.figures.stuck);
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
    add_details(view, service, watched);
    view.totals = std::move(service.total);
    view.complete();
    return view;
}

void Survey::add_details(ServiceView &view, const Service &service, Watched &watched) {
    follow_outermost(watched.processes, present_runs(service));
    for (const Run &run : service.runs) {
        const Snapshot &snapshot = run.snapshot;
        const bool is_live = run.liveness == Liveness::live;
        ProcessSummary &process = view.processes.emplace_back(
            summary_of_run(snapshot, is_live ? watched.processes.window_of(snapshot) : Snapshot(),
                           name_of(run.liveness)));
        if (!is_live)
            process.since = "since " + worded_time(snapshot.time_ms, watched.viewed_ms);
        if (run.liveness >= Liveness::dead)
            process.figures.stuck.clear();
    }
    for (const std::string &caveat : service.caveats)
        view.notices.push_back("Incomplete: " + worded_name(caveat));
}

void Survey::refresh_trend(Watched &watched, const Service &service, const Window &window) {
    const uint64_t began_ns = os::monotonic_ns();
    if (watched.trend_window == window.name && began_ns < watched.trend_due_ns)
        return;
    const Snapshot &total = service.total;
    const int64_t since_ms = window.is_all() ? total.run_began_ms : window.begin_ms(total.time_ms);
    watched.trend = {};
    for_each_interval(service, {std::min(since_ms, total.time_ms - shortest_trend_ms)},
                      [&](const Snapshot &interval) { watched.trend.add(interval); });
    watched.trend_window = window.name;
    watched.trend_due_ns = began_ns + trend_life_for_each_ns * (os::monotonic_ns() - began_ns);
}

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
