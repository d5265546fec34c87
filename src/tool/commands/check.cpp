// `latmet check`: fails if a formula holds for any row.
#include "format/numbers.hpp"
#include "tool/base/error.hpp"
#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/options.hpp"
#include "tool/commands/verdict.hpp"
#include "tool/input/services.hpp"
#include "tool/input/target_kind.hpp"
#include "tool/model/arithmetic.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

// A service's totals outlive its daemon, so a health check would otherwise just say "ok".
void warn_of_ended_daemons(std::vector<std::string> targets) {
    std::erase_if(targets, is_file_target);
    const auto warn_if_ended = [](const Service &service) {
        if (service.keeps_totals && service.state >= service::Liveness::dead)
            warn(fmt::format("{} is not running; its last figures are from {}", service.name,
                             written(format::UtcTime{service.last_word_ms})));
    };
    if (!targets.empty())
        for_each_service(targets, warn_if_ended, RunSnapshots::skipped);
}

struct Check {
    InputOptions input;
    QueryOptions query;
    ViewOptions view;
    std::vector<std::string> formulas;

    Status run() {
        std::vector<Snapshot> sources = view.grouped(input.load());
        warn_of_ended_daemons(input.targets);
        const Snapshot sum = add(sources);
        // A service's history has only certain points, so the window is seldom exactly the one that
        // was asked for. Say which it is.
        const auto is_service = [](const Snapshot &source) { return source.source.is_service(); };
        if (view.is_text() && input.range.is_set() && std::ranges::any_of(sources, is_service))
            print("In " + describe_window(sum) + ":\n");
        if (!query.query.across.empty())
            sources = view.grouped(load_apart(input.targets, input.range, std::move(sources)));
        const Table table = query.answer(sum, sources).table;
        Layout layout = view.layout(table, columns_named(table, "count"));
        const Verdict verdict = judge(table, layout.lines, formulas, sum);
        const std::string caveats = view.caveats(table, layout.lines);
        layout.lines = verdict.failed;
        for (const size_t column : verdict.columns_used) {
            if (view.columns.empty())
                include_column(layout.columns, column);
        }
        if (!view.is_text())
            print(view.written(table, layout));
        else
            print((layout.lines.empty() ? "" : view.written(table, layout) + '\n') +
                  verdict.summary + caveats);
        return verdict.status();
    }
};

} // namespace

Command check_command() {
    const auto check = std::make_shared<Check>();
    Command command{"check",
                    "Fail, and show the rows, when a formula holds for any",
                    {"latmet check --filter 'db_*' --fail-if 'p99 > 20ms' run.json",
                     "latmet check --fail-if 'open > 0 && oldest_open > 1min' exampled"},
                    {fail_if_option(check->formulas, true)},
                    [check] { return check->run(); }};
    command.add(check->input.options());
    command.add(check->view.options());
    command.add(check->query.options());
    return command;
}

} // namespace latmet::tool
