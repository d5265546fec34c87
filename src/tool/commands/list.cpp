#include "os/time.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/commands/options.hpp"
#include "tool/input/runs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <unistd.h>

namespace latmet::tool {
namespace {

std::vector<Run> runs_of(const std::vector<std::string> &targets) {
    std::vector<Run> runs;
    std::set<std::string> listed;
    for (const std::string &target : targets.empty() ? std::vector<std::string>(1) : targets) {
        if (!target.empty())
            refuse_file_target(target);
        FoundRuns found = find_all_runs(target);
        std::error_code ignored;
        if (found.runs.empty() && !target.empty() &&
            !std::filesystem::is_directory(target, ignored))
            found.runs = require_runs(target);
        for (const std::string &problem : found.problems)
            warn(problem);
        for (Run &run : found.runs) {
            if (listed.insert(run.snapshot.source.key()).second)
                runs.push_back(std::move(run));
        }
    }
    return runs;
}

// It points into the runs.
Table table_of(const std::vector<Run> &runs) {
    Table table;
    table.path_heading = "name";
    table.columns = {{"pid", Unit::count},
                     {"uid", Unit::count},
                     {"uptime", Unit::duration},
                     {"open", Unit::count},
                     {"oldest_open", Unit::duration},
                     {"age", Unit::duration},
                     {"state", Unit::word}};
    const auto now_ms = static_cast<int64_t>(os::wall_ns() / millisecond);
    for (const Run &run : runs) {
        const Snapshot &snapshot = run.snapshot;
        stats::Sum open;
        uint64_t oldest_ns = 0;
        for (const Timer &timer : snapshot.timers) {
            open += timer.open_count;
            oldest_ns = std::max(oldest_ns, timer.oldest_open_ns);
        }
        const auto age_ms = static_cast<uint64_t>(std::max<int64_t>(now_ms - snapshot.time_ms, 0));
        Row &row = table.rows.emplace_back();
        row.path = snapshot.source.name;
        row.cells = {Cell::whole(snapshot.source.pid),
                     Cell::whole(run.owner),
                     Cell::whole(snapshot.uptime_ns),
                     Cell::whole(open),
                     open != 0 ? Cell::whole(oldest_ns) : Cell(),
                     Cell::whole(stats::multiply(age_ms, millisecond)),
                     {NAN, {}, name_of(run.liveness)}};
    }
    return table;
}

struct List {
    std::vector<std::string> targets;
    ViewOptions view;

    Status run() const {
        const std::vector<Run> runs = runs_of(targets);
        const Table table = table_of(runs);
        Layout layout{{}, {}, columns_named(table, "uid,age,oldest_open")};
        for (size_t i = 0; i < table.rows.size(); i++)
            layout.lines.push_back({i, 0, table.rows[i].path});
        for (size_t i = 0; i < table.columns.size(); i++)
            layout.columns.push_back(i);
        if (runs.empty() && view.is_text())
            print(advice());
        else
            print(view.written(table, layout));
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
            "List the processes that publish, and those that crashed",
            {"latmet list", "latmet list --format json /run/exampled/latmet"},
            {{"TARGET", "",
              "a pid, a daemon's name or a publish directory (default: all that use publish=on)",
              &list->targets},
             format_option(list->view.format)},
            [list] { return list->run(); }};
}

} // namespace latmet::tool
