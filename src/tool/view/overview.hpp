// What top and the page show in one refresh: a summary of every service, and a full view of the one
// that the user has opened.
#pragma once

#include "tool/table/table.hpp"
#include "tool/view/alarms.hpp"
#include "tool/view/choices.hpp"
#include "tool/view/trend.hpp"

#include <functional>

namespace latmet::tool {

// The path of the row with the most total time, whose figures stand for the whole service. A sum of
// the rows would not do, since timers of different kinds may time the same work.
std::string main_row_of(const Snapshot &totals);
// A copy with only that row, and without the lists of open and slow calls.
Snapshot only_row(const Snapshot &snapshot, const std::string &path);

// The figures of a main row, for a line in the list of services or of processes.
struct Figures {
    std::string row;
    Cell rate;
    Cell p99;
    Cell error_ratio;
    Cell percentile_error; // only if p99 may be more than 1% out
    uint64_t window_ns = 0;
    Wording stuck; // from worded_in_short()

    // These lists have no count of errors, so one failure in a million must not read as 0.0%.
    std::string error_ratio_text() const;
};

Figures figures_of(const Snapshot &one_row, Wording stuck = {});

// An incident that is over, and still worth a word.
struct Lately {
    std::string what; // "crashed", "was deadlocked" or "was stuck"
    int64_t time_ms = 0;
    std::string window; // one that holds it, such as "1h"
};

struct Summary {
    std::string service; // its name, and a uid or pid if another service has that name too
    std::string state;   // as in `latmet list`; empty for a saved snapshot
    Wording since;       // since when it has not been live
    uint64_t processes = 0;
    Figures figures;
    // The current alarms, worst first. A full view then has those of its window's past.
    std::vector<Alarm> alarms;
    Wording lately; // the worst of its recent past, such as "crashed 3.00 min ago"
    uint64_t stuck_calls = 0;
    std::optional<Lately> last_incident; // what `lately` tells of

    void add_incidents(const std::vector<const Snapshot *> &runs);
};

struct ProcessSummary {
    uint64_t pid = 0;
    std::string state;
    uint64_t uptime_ns = 0;
    Figures figures;
    Wording since = {}; // since when it has not been live
};

// `one_row` is the main row of the run's latest window.
ProcessSummary summary_of_run(const Snapshot &run, const Snapshot &one_row, std::string state);

// Something that happened to a service, for its plots.
struct Mark {
    std::string kind; // "stuck", "deadlock", "crashed" or "started"
    int64_t begin_ms = 0;
    int64_t end_ms = 0; // the same, for an instant
    Wording text;
};

struct ServiceView {
    Summary summary;
    Snapshot totals; // since the start; it has the open and the slow calls
    Snapshot window;
    bool is_window = false; // if false, `window` is the same as `totals`
    Trend trend;
    std::vector<Mark> marks; // in the order of time
    std::vector<ProcessSummary> processes;
    std::vector<Wording> notices;
    std::vector<std::string> remarks; // short notes on the window, such as "no history"

    // complete() computes these from the members above.
    Table table; // of the window
    std::set<std::string, std::less<>> stuck_paths;
    // Set if some row's percentiles may be more than 1% out for a reason of its own. Every window
    // that comes from history is that rough, which does not count.
    bool has_rough_rows = false;

    void complete();
};

// Which service to view in full, and over what window.
struct Focus {
    std::string service; // empty for none
    Window window;
    // If set, this is called with the full view of every service in turn.
    std::function<void(const ServiceView &)> on_view = {};

    // List the processes even if there is only one. Reading their own snapshots is slow.
    bool lists_any_process = false;

    bool wants(const std::string &name) const { return on_view || name == service; }
};

struct Overview {
    int64_t time_ms = 0;
    int64_t now_ms = 0; // 0 for saved snapshots, whose times are shown without "ago"
    std::vector<Summary> services;
    std::vector<Wording> notices;
    std::optional<ServiceView> view;

    // Passes the view to focus.on_view, and keeps it if it is of the service in focus.
    void take(ServiceView &&complete_view, const Focus &focus);
    // Sorts the services with the worst first: by their alarms, and then by their stuck calls,
    // their share of errors and their p99.
    void sort();

    // All alarms of the service in view, and the current alarms of the others. Every service's
    // first alarm comes before any second one, so that a service with many cannot hide another's.
    std::vector<std::pair<const Summary *, const Alarm *>> alarms() const;
    // The view's notices, or with no view how to see what happened lately. Then the overview's own.
    std::vector<Wording> all_notices() const;
};

} // namespace latmet::tool
