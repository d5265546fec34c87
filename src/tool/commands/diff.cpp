#include "tool/base/output.hpp"
#include "tool/base/text.hpp"
#include "tool/commands/options.hpp"
#include "tool/commands/verdict.hpp"
#include "tool/model/arithmetic.hpp"
#include "tool/table/compare.hpp"
#include "tool/table/formula.hpp"

#include <algorithm>

namespace latmet::tool {
namespace {

constexpr std::string_view usual_columns =
    "old_count,new_count,count_change,old_mean,new_mean,mean_change,old_p50,new_p50,p50_change,"
    "old_p99,new_p99,p99_change";
constexpr std::string_view expendable_columns =
    "old_count,old_p50,new_count,new_p50,old_mean,old_p99,new_mean,new_p99";

bool has_status(const Table &table) {
    const size_t status = table.column("status", {});
    return std::any_of(table.rows.begin(), table.rows.end(),
                       [&](const Row &row) { return row.cells[status].word != nullptr; });
}

struct Diff {
    std::string old_target;
    std::string new_target;
    Range range;
    QueryOptions query;
    ViewOptions view;
    std::vector<std::string> formulas;

    Status run() const {
        const Snapshot old_side = add(load({old_target}, range));
        Table table = compare(old_side, add(load({new_target}, range)));
        std::vector<size_t> columns = columns_named(table, usual_columns);
        for (const std::string &definition : query.query.derive) {
            derive(table, definition).show_warnings();
            columns.push_back(table.columns.size() - 1);
        }
        if (!view.is_text() || has_status(table))
            columns.push_back(table.column("status", {}));
        const Layout layout = view.layout(table, columns, columns_named(table, expendable_columns));
        std::string out = view.written(table, layout) + view.caveats(table, layout.lines);
        if (formulas.empty()) {
            print(out);
            return success;
        }

        const Verdict verdict = judge(table, layout.lines, formulas);
        if (view.is_text() && !verdict.failed.empty())
            out += '\n' + view.written(table, {verdict.failed, verdict.columns_used, {}});
        print(view.is_text() ? out + '\n' + verdict.summary : out);
        // The rows are all there for a program to read, so which failed is told apart.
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
        "Compare two targets row by row, worst regression first",
        {"latmet diff old.json new.json",
         "latmet diff --fail-if 'new_p99 > 1.2 * old_p99' old.json new.json"},
        {{"OLD", "", "a target: a file, a pid, a name or a directory", &diff->old_target, true},
         {"NEW", "", "the target to compare with it", &diff->new_target, true},
         fail_if_option(diff->formulas, false)},
        [diff] { return diff->run(); }};
    command.add(options_for(diff->range));
    command.add(diff->view.options());
    command.add({diff->query.derive_option()});
    return command;
}

} // namespace latmet::tool
