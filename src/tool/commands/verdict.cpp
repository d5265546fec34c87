#include "tool/commands/verdict.hpp"

#include "tool/base/text.hpp"
#include "tool/table/formula.hpp"
#include "tool/table/write.hpp"

#include <algorithm>
#include <set>

namespace latmet::tool {
namespace {

// Of each kind, for a gate on very many rows.
constexpr size_t most_warnings = 5;

// With those that they were derived from.
std::vector<size_t> with_inputs(const Table &table, std::vector<size_t> columns) {
    for (size_t i = 0; i < columns.size(); i++) {
        for (const size_t input : table.columns[columns[i]].inputs)
            include_column(columns, input);
    }
    return columns;
}

// Where nothing is open there is no oldest_open, which is an answer and no lack of data.
bool lacks_only_open_calls(const Table &table, const std::vector<Line> &lines,
                           const Evaluation &evaluation) {
    const std::vector<size_t> used = with_inputs(table, evaluation.columns_used);
    const auto is_age = [&](size_t column) {
        return table.columns[column].name.find("oldest_open") != std::string::npos;
    };
    return !evaluation.lacks_counter &&
           std::any_of(lines.begin(), lines.end(), [&](const Line &line) {
               bool lacks_age = false;
               for (const size_t column : used) {
                   const Cell &cell = table.rows[line.row].cells[column];
                   if (cell.has_number() || !table.columns[column].inputs.empty() ||
                       table.columns[column].unit == Unit::word)
                       continue;
                   if (!is_age(column))
                       return false;
                   lacks_age = true;
               }
               return lacks_age;
           });
}

// Growth from 0 has no ratio, so the row that a gate on it is looking for would pass unseen.
void warn_of_growth_from_zero(const Table &table, const std::vector<Line> &lines,
                              const Evaluation &evaluation) {
    for (const size_t column : with_inputs(table, evaluation.columns_used)) {
        const std::string &name = table.columns[column].name;
        const std::string stem = name.substr(0, name.rfind("_change"));
        const std::optional<size_t> before = table.find_own_column("old_" + stem);
        const std::optional<size_t> after = table.find_own_column("new_" + stem);
        size_t shown = 0;
        for (const Line &line : lines) {
            const Row &row = table.rows[line.row];
            if (stem != name && before && after && std::isnan(evaluation.values[line.row]) &&
                row.cells[*before].number == 0 && row.cells[*after].number > 0 &&
                shown++ < most_warnings)
                warn(fmt::format("{0} was not checked: its {1} grew from 0, so {2} has no data; "
                                 "compare new_{1} with old_{1}",
                                 excerpt(row.path), stem, name));
        }
    }
}

// A build that renames a row and breaks it would pass unseen too.
void warn_of_new_failures(const Table &table, const std::vector<Line> &lines,
                          const Evaluation &evaluation) {
    const std::optional<size_t> before = table.find_own_column("old_error_ratio");
    const std::optional<size_t> after = table.find_own_column("new_error_ratio");
    size_t shown = 0;
    for (const Line &line : lines) {
        const Row &row = table.rows[line.row];
        if (before && after && !row.cells[*before].has_number() && row.cells[*after].number > 0 &&
            std::isnan(evaluation.values[line.row]) && shown++ < most_warnings)
            warn(fmt::format("{} was not checked: it is new, and {:.1f}% of its calls fail",
                             excerpt(row.path), 100 * row.cells[*after].number));
    }
}

// A busy daemon always has open calls, and only one that is far out of line matters.
bool has_hung_call(const Timer &timer) {
    if (timer.totals.count == 0)
        return timer.oldest_open_ns != 0;
    const uint64_t p99_ns = stats::percentile(timer.totals, slice_of(timer.histogram), 990);
    return timer.oldest_open_ns > timer.totals.max_ns || timer.oldest_open_ns / 10 > p99_ns;
}

void warn_of_hung_calls(const Table &table, const std::vector<Line> &lines, const Snapshot &sum) {
    std::set<std::string_view> chosen;
    for (const Line &line : lines)
        chosen.insert(table.rows[line.row].path);
    size_t shown = 0;
    for (const Timer &timer : sum.timers) {
        if (timer.open_count == 0 || !chosen.contains(timer.path))
            continue;
        const auto oldest =
            std::find_if(sum.open.begin(), sum.open.end(), [&](const OpenCall &call) {
                return call.age_ns == timer.oldest_open_ns && call.path.ends_with(timer.path);
            });
        const bool is_listed = oldest != sum.open.end();
        if (!has_hung_call(timer) && !(is_listed && oldest->stuck))
            continue;
        if (shown++ == most_warnings)
            return warn("more rows have calls that are still open; latmet report lists them");
        std::string call = excerpt(timer.path);
        if (is_listed && !oldest->label.empty())
            call += " with the label " + excerpt(oldest->label);
        if (is_listed)
            call += fmt::format(" on thread {}", oldest->thread);
        warn(fmt::format("a call of {} is still open after {}, and only finished calls were "
                         "checked; gate on oldest_open too",
                         call, readable_duration(timer.oldest_open_ns)));
    }
}

} // namespace

Option fail_if_option(std::vector<std::string> &formulas, bool required) {
    return {"--fail-if", "FORMULA", "exit with status 1 if this holds for any row", &formulas,
            required};
}

bool Verdict::rests_on(const Table &table, std::initializer_list<std::string_view> names) const {
    const std::vector<size_t> used = with_inputs(table, columns_used);
    return std::any_of(names.begin(), names.end(), [&](std::string_view name) {
        return std::count(used.begin(), used.end(),
                          table.find_own_column(name).value_or(no_index)) != 0;
    });
}

Verdict judge(const Table &table, const std::vector<Line> &lines,
              const std::vector<std::string> &formulas, const Snapshot &sum) {
    Verdict verdict;
    std::vector<bool> fails(table.rows.size());
    const std::string *without_data = nullptr;
    for (const std::string &formula : formulas) {
        const Evaluation evaluation = evaluate({"--fail-if", formula}, table);
        evaluation.show_warnings();
        warn_of_growth_from_zero(table, lines, evaluation);
        warn_of_new_failures(table, lines, evaluation);
        for (const size_t column : evaluation.columns_used)
            include_column(verdict.columns_used, column);
        uint64_t judged = 0;
        uint64_t failed = 0;
        for (const Line &line : lines) {
            const double value = evaluation.values[line.row];
            if (std::isnan(value))
                continue;
            judged++;
            failed += value != 0 ? 1 : 0;
            fails[line.row] = fails[line.row] || value != 0;
        }
        if (judged == 0 && lacks_only_open_calls(table, lines, evaluation))
            judged = lines.size();
        if (judged == 0)
            without_data = &formula;
        verdict.summary += fmt::format("{}: {} holds for {} of {}\n", failed != 0 ? "FAILED" : "ok",
                                       printable(formula), failed, counted(judged, "row"));
    }
    for (const Line &line : lines) {
        if (fails[line.row])
            verdict.failed.push_back({line.row, 0, table.rows[line.row].path});
    }
    if (lines.empty())
        throw Error("no row matches, so nothing was checked");
    if (!verdict.rests_on(table, {"open", "oldest_open", "new_open", "new_oldest_open"}))
        warn_of_hung_calls(table, lines, sum);
    if (without_data != nullptr && verdict.failed.empty())
        throw Error("no row has the data for {}, so nothing was checked", excerpt(*without_data));
    return verdict;
}

} // namespace latmet::tool
