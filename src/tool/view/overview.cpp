#include "tool/view/overview.hpp"

#include "tool/base/fmt.hpp"
#include "tool/table/caveats.hpp"
#include "tool/table/write.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

// Larger is worse.
int severity_of(const Summary &summary) {
    int severity = summary.state != "live" ? 0 : summary.last_incident ? 2 : 1;
    for (const Alarm &alarm : summary.alarms) {
        const int own = alarm.kind == "deadlock" ? 5 : alarm.kind == "stuck" ? 4 : 3;
        severity = std::max(severity, alarm.is_current ? own : 0);
    }
    return severity;
}

double worst_percentile_error(const Snapshot &snapshot) {
    double error = 0;
    for (const Timer &timer : snapshot.timers)
        error = std::max(error, timer.totals.count != 0 ? timer.percentile_error : 0);
    return error;
}

Wording worded_health(const stats::Health &health) {
    const auto part = [](const char *key, uint64_t count) {
        return count != 0 ? fmt::format("{} {}", key, count) : "";
    };
    const std::string faults =
        joined({part("misuse", health.misuse), part("overflow", health.overflow),
                part("failures", health.failures)},
               ", ");
    return faults.empty() ? "" : "Some calls may be missing or misplaced: " + faults + '.';
}

} // namespace

std::string main_row_of(const Snapshot &totals) {
    // Of rows with equal time, the shortest path wins.
    const auto most = std::ranges::max_element(totals.timers, {}, [](const Timer &timer) {
        return std::pair(timer.totals.total_ns.to_double(), ~timer.path.size());
    });
    return most != totals.timers.end() ? most->path : "";
}

Snapshot only_row(const Snapshot &snapshot, const std::string &path) {
    Snapshot result;
    result.time_ms = snapshot.time_ms;
    result.uptime_ns = snapshot.uptime_ns;
    result.period_ns = snapshot.period_ns;
    result.source = snapshot.source;
    result.run_began_ms = snapshot.run_began_ms;
    result.window_start_ns = snapshot.window_start_ns;
    result.window_ns = snapshot.window_ns;
    for (const Timer &timer : snapshot.timers) {
        if (timer.path == path)
            result.timers = {timer};
    }
    return result;
}

std::string Figures::error_ratio_text() const {
    const std::string text = readable(error_ratio, Unit::ratio);
    return error_ratio.number > 0 && text == "0.0%" ? "<0.1%" : text;
}

Figures figures_of(const Snapshot &one_row, Wording stuck) {
    const Table table = build_table(one_row);
    const auto cell = [&](const char *column) {
        return table.rows.empty() ? Cell() : table.rows.back().cells[table.column(column)];
    };
    const Cell p99 = cell("p99");
    return {one_row.timers.empty() ? "" : one_row.timers[0].path,
            cell("rate"),
            p99,
            cell("error_ratio"),
            p99.is_rough ? cell("percentile_error") : Cell(),
            one_row.window_ns,
            std::move(stuck)};
}

void Summary::add_incidents(const std::vector<const Snapshot *> &runs) {
    const std::vector<Incident> incidents = find_incidents(runs);
    for (const Incident &incident : incidents) {
        alarms.push_back(alarm_for(incident, runs.size() > 1));
        stuck_calls += incident.call_count();
    }
    figures.stuck = worded_in_short(incidents);
}

ProcessSummary summary_of_run(const Snapshot &run, const Snapshot &one_row, std::string state) {
    return {run.source.pid, std::move(state), run.uptime_ns,
            figures_of(one_row, worded_in_short(find_incidents({&run})))};
}

void ServiceView::complete() {
    table = build_table(window);
    for (const OpenCall &call : totals.open) {
        if (call.stuck)
            stuck_paths.insert(call.path);
    }
    const double error = worst_percentile_error(window);
    has_rough_rows = error >= stats::unknown_percentile_error ||
                     worst_percentile_error(totals) > stats::usual_percentile_error;
    if (has_rough_rows) {
        const Table whole = error < stats::unknown_percentile_error ? build_table(totals) : table;
        for (std::string &caveat :
             percentile_caveats(whole, arrange(whole, {"first-seen", true, 0, {}})))
            notices.push_back(std::move(caveat));
    } else if (error > stats::usual_percentile_error) {
        remarks.push_back(fmt::format("percentiles and max within {:.0f}%", 100 * error));
    }
    if (Wording health = worded_health(window.health); !health.empty())
        notices.push_back(std::move(health));
}

void Overview::take(ServiceView &&complete_view, const Focus &focus) {
    if (focus.on_view)
        focus.on_view(complete_view);
    if (complete_view.summary.service == focus.service)
        view = std::move(complete_view);
}

void Overview::sort() {
    const auto badness_of = [](const Summary &summary) {
        const Figures &figures = summary.figures;
        return std::tuple(severity_of(summary), summary.stuck_calls,
                          std::fmax(figures.error_ratio.number, 0),
                          std::fmax(figures.p99.number, 0));
    };
    std::ranges::sort(services, [&](const Summary &a, const Summary &b) {
        return badness_of(a) != badness_of(b) ? badness_of(a) > badness_of(b)
                                              : a.service < b.service;
    });
}

std::vector<std::pair<const Summary *, const Alarm *>> Overview::alarms() const {
    std::multimap<size_t, std::pair<const Summary *, const Alarm *>> by_turn;
    const auto add = [&](const Summary &summary, bool is_in_view) {
        size_t turn = 0;
        for (const Alarm &alarm : summary.alarms) {
            if (alarm.is_current || is_in_view)
                by_turn.emplace(alarm.is_past() ? SIZE_MAX : turn++, std::pair(&summary, &alarm));
        }
    };
    if (view)
        add(view->summary, true);
    for (const Summary &summary : services) {
        if (!view || summary.service != view->summary.service)
            add(summary, false);
    }
    std::vector<std::pair<const Summary *, const Alarm *>> all;
    all.reserve(by_turn.size());
    for (const auto &[turn, alarm] : by_turn)
        all.push_back(alarm);
    return all;
}

std::vector<Wording> Overview::all_notices() const {
    std::vector<Wording> all = view ? view->notices : std::vector<Wording>();
    // Crashes and deadlocks come before stalls, and then the latest first.
    const auto worst = std::ranges::max_element(services, {}, [](const Summary &summary) {
        const Lately last = summary.last_incident.value_or(Lately());
        return std::tuple(!last.what.empty(), last.what != "was stuck", last.time_ms);
    });
    const std::optional<Lately> incident =
        worst != services.end() ? worst->last_incident : std::nullopt;
    if (!view && incident)
        all.push_back(fmt::format("{} {}. To see that time, open it and choose the window {}.",
                                  worded_name(worst->service), worst->lately, incident->window));
    all.insert(all.end(), notices.begin(), notices.end());
    return all;
}

} // namespace latmet::tool
