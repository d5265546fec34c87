// `latmet report`: the table of timers, and as text also the alarms, calls and counters.
#include "tool/base/output.hpp"
#include "tool/commands/options.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/view/findings.hpp"
#include "tool/view/report_text.hpp"

#include <algorithm>
#include <unistd.h>

namespace latmet::tool {
namespace {

struct Report {
    InputOptions input;
    QueryOptions query;
    ViewOptions view;

    std::vector<size_t> usual_columns(const Answer &answer) const {
        const Table &table = answer.table;
        const bool is_window = input.range.is_set();
        std::vector<size_t> columns;
        if (!view.is_text()) {
            columns =
                columns_named(table, "count,total,self,mean,min,max,stddev,p50,p90,p99,p999,"
                                     "slow_count,slow_time,slow_ratio,open,oldest_open,percent");
            include_columns(columns, table, is_window ? "rate,busy" : "");
            if (any_above(table, "percentile_error", stats::usual_percentile_error))
                include_columns(columns, table, "percentile_error");
        } else if (query.query.by_source || !query.query.across.empty()) {
            columns = columns_named(table, "count,total");
        } else {
            columns = columns_named(
                table, is_window ? "count,rate,busy,total,self,mean,p50,p99,max,slow_count,open"
                                 : "count,total,percent,self,mean,p50,p99,max,slow_count,open");
        }
        if (any_above(table, "errors", 0))
            include_columns(columns, table,
                            view.is_text() ? "errors,error_ratio,ok_p99"
                                           : "errors,error_ratio,ok_mean,ok_p50,ok_p99");
        if (const std::optional<size_t> sorted = table.find_column(view.arrangement.sort);
            sorted && *sorted < answer.first_added)
            include_column(columns, *sorted);
        for (size_t i = answer.first_added; i < answer.first_source; i++)
            include_column(columns, i);
        return columns;
    }

    Layout layout_of(const Answer &answer) const {
        const Table &table = answer.table;
        std::vector<size_t> expendable =
            columns_named(table, "open,self,percent,p50,slow_count,rate,max,total,errors,ok_p99");
        std::erase(expendable, table.find_column(view.arrangement.sort));
        Layout layout = view.layout(table, usual_columns(answer), expendable);
        // The --by-source columns are always shown. A user cannot know their names in time to list
        // them.
        const std::vector<size_t> listed = layout.columns;
        for (size_t i = answer.first_source; i < table.columns.size(); i++) {
            if (std::ranges::find(listed, i) == listed.end())
                layout.columns.push_back(i);
        }
        return layout;
    }

    Status run() {
        std::vector<Snapshot> sources = view.grouped(input.load());
        const Snapshot sum = add(sources);
        const Findings findings =
            view.is_text() ? findings_of(input.targets, input.range, sources, Reach::last_crash)
                           : Findings();
        if (query.query.by_source || !query.query.across.empty())
            sources = view.grouped(load_apart(input.targets, input.range, std::move(sources)));
        const Answer answer = query.answer(sum, sources);
        const Layout layout = layout_of(answer);
        std::string out =
            view.written(answer.table, layout) + view.caveats(answer.table, layout.lines);
        if (view.is_text()) {
            const Screen screen = Screen::of(STDOUT_FILENO);
            if (layout.lines.empty())
                out = sum.timers.empty() ? "No timed calls.\n" : "No row matches.\n";
            out = report_heading(sum, input.range.is_set(), screen) +
                  report_alarms(findings.alarms, screen) +
                  report_notices(findings.notices, screen) + '\n' + out +
                  source_key(answer.table, answer.first_source, sources, screen) +
                  report_details(sum, view.arrangement.filters, screen);
        }
        print(out);
        return success;
    }
};

} // namespace

Command report_command() {
    const auto report = std::make_shared<Report>();
    Command command{"report",
                    "Show the table of timers, with open calls, slow calls and counters",
                    {"latmet report --flat --sort p99 exampled",
                     "latmet report --since 5m --columns rate,busy,p99 day.jsonl.gz",
                     "latmet report --across total --sort total_cv worker-*.json"},
                    report->input.options(),
                    [report] { return report->run(); }};
    command.add(
        {{"--flat", "", "list whole paths in place of the tree", &report->view.arrangement.flat}});
    command.add(report->view.options());
    command.add(report->query.options());
    command.add(
        {{"--by-source", "", "give each source a column, with its total or the column of --across",
          &report->query.query.by_source}});
    return command;
}

} // namespace latmet::tool
