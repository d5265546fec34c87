// `latmet list`: a line for each process that publishes, or did.
#include "os/time.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/options.hpp"
#include "tool/input/search.hpp"
#include "tool/input/services.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/input/unpublished.hpp"
#include "tool/view/open_calls.hpp"

#include <algorithm>
#include <unistd.h>

namespace latmet::tool {
namespace {

using service::Liveness;

// Adds a row for each process. If none of those shows the service's own state, as after a clean
// exit, the service gets a row too.
void add_rows(Service &service, std::vector<Run> &rows) {
    const auto shows_state = [&](const Run &run) { return run.liveness == service.state; };
    const bool is_shown = std::ranges::any_of(service.runs, shows_state);
    std::move(service.runs.begin(), service.runs.end(), std::back_inserter(rows));
    if (is_shown || (service.state == Liveness::live && service.cause.empty()))
        return;
    Run &row = rows.emplace_back();
    row.owner = service.address.uid;
    row.liveness = service.state;
    row.snapshot = std::move(service.total);
}

std::vector<Run> runs_of(const std::vector<std::string> &targets) {
    std::vector<Run> unpublished = find_unpublished_runs(targets);
    for (const std::string &target : targets) {
        refuse_file_target(target);
        if (unpublished.empty() && !is_directory(target) &&
            find_services({target}).addresses.empty())
            require_services(target, RunSnapshots::skipped);
    }
    std::vector<Run> rows;
    for (const std::string &problem :
         for_each_service(targets, [&](Service &service) { add_rows(service, rows); }))
        warn(problem);
    std::move(unpublished.begin(), unpublished.end(), std::back_inserter(rows));
    return rows;
}

bool is_mute(const Run &run) {
    return run.liveness == Liveness::mute;
}

// The table points into `runs`.
Table table_of(const std::vector<Run> &runs, bool has_causes) {
    Table table;
    table.path_heading = "name";
    table.columns = {{"pid", Unit::count},
                     {"uid", Unit::count},
                     {"uptime", Unit::duration},
                     {"open", Unit::count},
                     {"oldest_open", Unit::duration},
                     {"age", Unit::duration},
                     {"state", Unit::word}};
    if (has_causes)
        table.columns.push_back({"cause", Unit::word});
    const auto now_ms = static_cast<int64_t>(os::wall_ns() / millisecond);
    for (const Run &run : runs) {
        const Snapshot &snapshot = run.snapshot;
        const stats::Sum open = count_open_calls(snapshot);
        uint64_t oldest_ns = 0;
        for (const Timer &timer : snapshot.timers)
            oldest_ns = std::max(oldest_ns, timer.oldest_open_ns);
        const auto age_ms = static_cast<uint64_t>(std::max<int64_t>(now_ms - snapshot.time_ms, 0));
        Row &row = table.rows.emplace_back();
        row.path = snapshot.source.name;
        row.cells = {snapshot.source.pid != 0 ? Cell::whole(snapshot.source.pid) : Cell(),
                     Cell::whole(run.owner),
                     Cell::whole(snapshot.uptime_ns),
                     Cell::whole(open),
                     open != 0 ? Cell::whole(oldest_ns) : Cell(),
                     Cell::whole(stats::multiply(age_ms, millisecond)),
                     Cell::of_word(name_of(run.liveness))};
        if (has_causes)
            row.cells.push_back(Cell::of_word(is_mute(run) ? run.cause.c_str() : nullptr));
    }
    return table;
}

// A program that is new to latmet often looks crashed or stuck, and is neither. The hints avoid the
// names of the states, which a script may search for.
std::string hints_for(const std::vector<Run> &runs) {
    const auto is_dead = [](const Run &run) { return run.liveness == Liveness::dead; };
    const auto is_stuck = [](const Run &run) {
        const auto &open = run.snapshot.open;
        return run.liveness == Liveness::live &&
               std::any_of(open.begin(), open.end(), [](const auto &call) { return call.stuck; });
    };
    std::string hints;
    if (const auto run = std::ranges::find_if(runs, is_dead); run != runs.end())
        hints += fmt::format("{} did not call exit. If it left by _exit on purpose,\n"
                             "call latmet_flush just before that. See latmet_flush(3).\n",
                             describe(*run));
    if (const auto run = std::ranges::find_if(runs, is_stuck); run != runs.end())
        hints += fmt::format("{} has a stuck call. If the call only waits for work,\n"
                             "put that wait in a scope with idle=on. See latmet-settings(5).\n",
                             describe(*run));
    return hints;
}

struct List {
    std::vector<std::string> targets;
    ViewOptions view;

    Status run() const {
        const std::vector<Run> runs = runs_of(targets);
        const Table table = table_of(runs, !view.is_text() && std::ranges::any_of(runs, is_mute));
        Layout layout{{}, {}, columns_named(table, "uid,age,oldest_open")};
        for (size_t i = 0; i < table.rows.size(); i++)
            layout.lines.push_back({i, 0, table.rows[i].path});
        for (size_t i = 0; i < table.columns.size(); i++)
            layout.columns.push_back(i);
        if (runs.empty() && view.is_text())
            print(advice());
        else
            print(view.written(table, layout));
        for (const Run &run : runs) {
            if (view.is_text() && is_mute(run))
                print(fmt::format("{} is mute: {}\n", describe(run), printable(run.cause)));
        }
        if (view.is_text())
            print(hints_for(runs));
        return success;
    }

    std::string advice() const {
        if (!targets.empty())
            return "No daemon publishes there.\n"
                   "To turn that on, start the daemon with LATMET=publish=DIRECTORY.\n";
        return fmt::format("No daemon is publishing.\nTo turn that on, {}.\n"
                           "It appears about a second after its first timed call.\n{}",
                           how_to_publish,
                           geteuid() != 0 ? "Only root sees the daemons of other users.\n" : "");
    }
};

} // namespace

Command list_command() {
    const auto list = std::make_shared<List>();
    return {"list",
            "List the processes that publish, and those that crashed or exited",
            {"latmet list", "latmet list --format json /run/exampled/latmet"},
            {{"TARGET", "",
              "a pid, a daemon's name or a publish directory (default: all that use publish=on)",
              &list->targets},
             format_option(list->view.format)},
            [list] { return list->run(); }};
}

} // namespace latmet::tool
