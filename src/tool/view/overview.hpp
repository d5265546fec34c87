// What top and the page show: a line for every service, and the whole of one.
#pragma once

#include "tool/table/table.hpp"
#include "tool/view/alarms.hpp"
#include "tool/view/choices.hpp"
#include "tool/view/trend.hpp"

#include <functional>

namespace latmet::tool {

// The row with most time stands for its service. Rows cannot be added up for that, since timers of
// different kinds may time the same work.
std::string main_row_of(const Snapshot &totals);
// With no other row, and no calls.
Snapshot only_row(const Snapshot &snapshot, const std::string &path);

struct Figures {
    std::string row;
    Cell rate;
    Cell p99;
    Cell error_ratio;
    Cell percentile_error;
    uint64_t window_ns = 0;
    Wording stuck;
};

Figures figures_of(const Snapshot &one_row, Wording stuck = {});

struct Summary {
    std::string service; // its name, with whatever tells it from a namesake
    std::string state;   // as in latmet list; empty for what was saved
    Wording since;       // for what is not live
    uint64_t processes = 0;
    Figures figures;
    std::vector<Alarm> alarms; // the worst first

    void add_incidents(const std::vector<const Snapshot *> &runs);
};

struct ProcessSummary {
    uint64_t pid = 0;
    std::string state;
    uint64_t uptime_ns = 0;
    Figures figures;
    Wording since = {}; // for one that is not live
};

// `one_row` is of the run's latest window.
ProcessSummary summary_of_run(const Snapshot &run, const Snapshot &one_row, std::string state);

struct ServiceView {
    Summary summary;
    Snapshot totals; // since the start, with the open and the slow calls
    Snapshot window;
    bool is_window = false; // or it is the totals
    Trend trend;
    std::vector<ProcessSummary> processes;
    std::vector<Wording> notices;
    std::vector<std::string> remarks; // a few words each, on the window

    // These follow from the rest, by `complete`.
    Table table; // of the window
    std::set<std::string, std::less<>> stuck_paths;
    // Some rows' percentiles are worse than 1%, and not just because history keeps them so.
    bool has_rough_rows = false;

    void complete();
};

struct Focus {
    std::string service; // empty for none
    Window window;
    // If it is set, it is given the view of every service in turn.
    std::function<void(const ServiceView &)> on_view = {};

    // A lone process is listed only on request, since its own snapshot takes long to read.
    bool lists_any_process = false;

    bool wants(const std::string &name) const { return on_view || name == service; }
};

struct Overview {
    int64_t time_ms = 0;
    int64_t now_ms = 0; // 0 for what was saved, which has no "ago"
    std::vector<Summary> services;
    std::vector<Wording> notices;
    std::optional<ServiceView> view;

    void take(ServiceView &&complete_view, const Focus &focus);
    // The worst come first, and the rest by name.
    void sort();

    // Those of the service in view, and the current ones of the others. The services take turns, so
    // that one with many hides no other.
    std::vector<std::pair<const Summary *, const Alarm *>> alarms() const;
    // With the view's.
    std::vector<Wording> all_notices() const;
};

} // namespace latmet::tool
