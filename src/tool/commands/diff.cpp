// `latmet diff`: compares two targets, two sets of runs, or one target before and after a time.
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/options.hpp"
#include "tool/commands/verdict.hpp"
#include "tool/input/times.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/table/compare.hpp"
#include "tool/table/formula.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace latmet::tool {
namespace {

constexpr std::string_view plain_columns =
    "old_count,new_count,count_change,old_mean,new_mean,mean_change,old_p50,new_p50,p50_change,"
    "old_p99,new_p99,p99_change";
constexpr std::string_view interval_columns =
    "mean_change_low,mean_change_high,p50_change_low,p50_change_high,p99_change_low,"
    "p99_change_high,verdict,slower";
constexpr std::string_view interval_text_columns =
    "verdict,new_mean,mean_change,mean_change_low,mean_change_high,p50_change,new_p99,p99_change,"
    "p99_change_low,p99_change_high";
constexpr std::string_view failure_columns =
    "old_error_ratio,new_error_ratio,ok_mean_change,ok_p99_change";
constexpr std::string_view expendable_columns =
    "old_count,old_p50,new_count,new_p50,old_mean,old_p99,new_mean,new_p99,mean_change_high,"
    "mean_change_low,ok_mean_change,ok_p99_change,old_error_ratio";

bool has_status(const Table &table) {
    const size_t status = table.column("status");
    return std::ranges::any_of(table.rows,
                               [&](const Row &row) { return row.cells[status].word != nullptr; });
}

double parse_threshold(const std::string &text) {
    double number = -1;
    const std::string_view unit(
        std::from_chars(text.data(), text.data() + text.size(), number).ptr);
    const bool is_percentage = unit == "%" || unit == " %";
    if (!std::isfinite(number) || number < 0 || !(is_percentage || (unit.empty() && number < 1)))
        throw Error("--threshold: {} is not a percentage, such as 25%", excerpt(text));
    return is_percentage ? number / 100 : number;
}

// Groups processes into runs. Processes whose lives overlap felt the same noise, so they form one
// run.
void add_runs(Runs &runs, std::vector<Snapshot> processes) {
    std::ranges::stable_sort(processes, {}, &Snapshot::run_began_ms);
    for (auto first = processes.begin(), last = first; first != processes.end(); first = last) {
        int64_t end_ms = last++->time_ms;
        for (; last != processes.end() && last->run_began_ms < end_ms; ++last)
            end_ms = std::max(end_ms, last->time_ms);
        runs.push_back(add({first, last}));
    }
}

struct Diff {
    std::string old_target;
    std::string new_target;
    std::vector<std::string> old_targets;
    std::vector<std::string> new_targets;
    std::string threshold = "25%";
    std::string at;
    Range range;
    QueryOptions query;
    ViewOptions view;
    std::vector<std::string> formulas;

    bool takes_runs() const { return !old_targets.empty() || !new_targets.empty(); }

    void check_targets() const {
        if (at.empty()) {
            const bool has_two_sets =
                !old_targets.empty() && !new_targets.empty() && old_target.empty();
            if (takes_runs() ? !has_two_sets : new_target.empty())
                throw Error("give OLD and NEW, or --old TARGET... and --new TARGET...; "
                            "see latmet diff --help");
            return;
        }
        if (takes_runs() || old_target.empty() || !new_target.empty())
            throw Error("--at takes one target: latmet diff --at WHEN TARGET");
        if (old_target == "-")
            throw Error("--at reads its target twice, so it cannot be standard input");
        parse_time_or_duration(at, "--at");
    }

    // Each target is one run. But if a side has only one target, that may hold several runs.
    Runs runs_of(const std::vector<std::string> &targets) const {
        Runs runs;
        std::set<std::string> seen;
        for (const std::string &target : targets) {
            std::vector<Snapshot> processes = view.grouped(load({target}, range));
            // A run that was given twice would look like two with no noise.
            const auto is_repeat = [&](const Snapshot &process) {
                return !process.source.run.empty() && !seen.insert(process.source.key()).second;
            };
            if (std::erase_if(processes, is_repeat) != 0)
                warn(target + " holds a run that was given before, which counts once");
            if (targets.size() == 1)
                add_runs(runs, std::move(processes));
            else if (!processes.empty())
                runs.push_back(add(processes));
        }
        return runs;
    }

    Runs side(const std::string &target, const std::vector<std::string> &targets) const {
        return takes_runs() ? runs_of(targets) : Runs{add(view.grouped(load({target}, range)))};
    }

    Runs side_of_time(bool is_after) const {
        // With no --since, a very early time takes in all the history, even from before a restart
        // that reset the totals.
        const std::string since = range.since.empty() ? "1970-01-02" : range.since;
        try {
            const Range side = is_after ? Range{at, range.until, true} : Range{since, at, true};
            return {add(view.grouped(load({old_target}, side)))};
        } catch (const Error &error) {
            throw Error("{} {}: {}", is_after ? "after" : "before", at, error.what());
        }
    }

    Layout layout_of(Table &table) const {
        std::vector<size_t> columns = columns_named(
            table, takes_runs() && view.is_text() ? interval_text_columns : plain_columns);
        if (takes_runs() && !view.is_text())
            include_columns(columns, table, interval_columns);
        const bool has_failures =
            any_above(table, "old_errors", 0) || any_above(table, "new_errors", 0);
        if (has_failures && (takes_runs() || view.is_text()))
            include_columns(columns, table, failure_columns);
        for (const std::string &definition : query.query.derive) {
            derive(table, definition).show_warnings();
            columns.push_back(table.columns.size() - 1);
        }
        if (!view.is_text() || has_status(table))
            include_columns(columns, table, "status");
        return view.layout(table, columns, columns_named(table, expendable_columns));
    }

    Status run() const {
        check_targets();
        const double least_change = parse_threshold(threshold);
        const Runs old_runs = at.empty() ? side(old_target, old_targets) : side_of_time(false);
        const Runs new_runs = at.empty() ? side(new_target, new_targets) : side_of_time(true);
        Table table = compare(old_runs, new_runs, least_change, view.chosen_arrangement());
        const Layout layout = layout_of(table);

        std::string out = view.written(table, layout) + view.caveats(table, layout.lines) +
                          view.notes(failure_caveats(table, layout.lines));
        if (view.is_text() && !takes_runs() && (!at.empty() || range.is_set()))
            out = fmt::format("Old: {}\nNew: {}\n\n{}", describe_window(old_runs.front()),
                              describe_window(new_runs.front()), out);
        const size_t fewest_runs = std::min(old_runs.size(), new_runs.size());
        const bool knows_noise = fewest_runs > 1;
        const std::string too_few = fmt::format(
            "{} against {} {}; take five runs a side", counted(old_runs.size(), "run"),
            new_runs.size(),
            knows_noise ? "make a weak gate, which can miss even a row that is twice as slow"
                        : "cannot tell a change from noise");
        if (knows_noise && fewest_runs < advised_runs)
            out += view.notes({too_few});
        if (knows_noise)
            out += view.notes(verdict_caveats(table, layout.lines, least_change));
        else if (takes_runs() || (view.is_text() && at.empty()))
            out += view.notes({too_few});
        if (formulas.empty()) {
            print(out);
            return success;
        }

        const Verdict verdict = judge(table, layout.lines, formulas, add(new_runs));
        if (!knows_noise && verdict.failed.empty() &&
            verdict.uses_any(table, {"verdict", "slower"}))
            throw Error("nothing was checked: {}",
                        at.empty() ? too_few
                                   : "two windows cannot tell a change from noise, and have no "
                                     "verdict; gate on a column such as p99_change");
        if (view.is_text() && !verdict.failed.empty())
            out += '\n' + view.written(table, {verdict.failed, verdict.columns_used, {}});
        print(view.is_text() ? out + '\n' + verdict.summary : out);
        // CSV and JSON have every row, so the rows that failed are named on standard error.
        for (const Line &line : verdict.failed) {
            if (!view.is_text())
                fprintf(stderr, "latmet: failed: %s\n", printable(line.label).c_str());
        }
        return verdict.status();
    }
};

} // namespace

Command diff_command() {
    const auto diff = std::make_shared<Diff>();
    diff->view.arrangement.sort = "regression";
    diff->view.arrangement.flat = true;
    Command command{
        "diff",
        "Compare two targets, or two sets of runs, worst regression first",
        {"latmet diff old.json new.json", "latmet diff --at 10min exampled",
         "latmet diff --fail-if slower --old old-*.json --new new-*.json"},
        {{"OLD", "", "a target: a file, a pid, a name or a directory", &diff->old_target},
         {"NEW", "", "the target to compare with it", &diff->new_target},
         {.names = "--old",
          .value_name = "TARGET...",
          .help = "in place of OLD: several runs, whose spread tells a change from noise",
          .target = &diff->old_targets,
          .takes_several = true},
         {.names = "--new",
          .value_name = "TARGET...",
          .help = "the runs to compare with them",
          .target = &diff->new_targets,
          .takes_several = true},
         {"--at", "WHEN",
          "compare one target's windows before and after this time, or this long before its end",
          &diff->at},
         {"--threshold", "PERCENT", "the least change that is slower or faster (default: 25%)",
          &diff->threshold},
         fail_if_option(diff->formulas, false)},
        [diff] { return diff->run(); }};
    command.add(options_for(diff->range));
    command.add(diff->view.options());
    command.add({diff->query.derive_option()});
    return command;
}

} // namespace latmet::tool
