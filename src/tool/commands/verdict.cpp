#include "tool/commands/verdict.hpp"

#include "tool/base/text.hpp"
#include "tool/table/formula.hpp"
#include "tool/table/write.hpp"

#include <algorithm>
#include <set>

namespace latmet::tool {
namespace {

// The most warnings of each kind, for a check of very many rows.
constexpr size_t most_warnings = 5;

// These columns, and all those that they were derived from.
std::vector<size_t> with_inputs(const Table &table, std::vector<size_t> columns) {
    for (size_t i = 0; i < columns.size(); i++) {
        for (const size_t input : table.columns[columns[i]].inputs)
            include_column(columns, input);
    }
    return columns;
}

// Whether oldest_open is the only one of the `used` columns that has no data in this row. That
// means that no call is open, which is a real answer and not a lack of data.
bool lacks_only_open_calls(const Table &table, const Row &row, const std::vector<size_t> &used) {
    bool lacks_age = false;
    for (const size_t index : used) {
        const Column &column = table.columns[index];
        if (row.cells[index].has_number() || !column.inputs.empty() || column.unit == Unit::word)
            continue;
        if (column.name.find("oldest_open") == std::string::npos)
            return false;
        lacks_age = true;
    }
    return lacks_age;
}

// The number of rows that the formula gave an answer for.
size_t count_judged(const Table &table, const std::vector<Line> &lines,
                    const Evaluation &evaluation) {
    const auto has_value = [&](const Line &line) {
        return !std::isnan(evaluation.values[line.row]);
    };
    const auto judged = static_cast<size_t>(std::ranges::count_if(lines, has_value));
    if (judged != 0 || evaluation.lacks_counter)
        return judged;
    const std::vector<size_t> used = with_inputs(table, evaluation.columns_used);
    const auto has_nothing_open = [&](const Line &line) {
        return lacks_only_open_calls(table, table.rows[line.row], used);
    };
    return std::ranges::any_of(lines, has_nothing_open) ? lines.size() : 0;
}

// Growth from 0 has no ratio, so NAME_change has no data. The very row that the formula is looking
// for would pass in silence.
void warn_of_growth_from_zero(const Table &table, const std::vector<Line> &lines,
                              const Evaluation &evaluation) {
    for (const size_t column : with_inputs(table, evaluation.columns_used)) {
        const std::string &name = table.columns[column].name;
        const std::string stem = name.substr(0, name.rfind("_change"));
        if (stem == name)
            continue;
        size_t shown = 0;
        for (const Line &line : lines) {
            const Row &row = table.rows[line.row];
            if (std::isnan(evaluation.values[line.row]) && table.number(row, "old_" + stem) == 0 &&
                table.number(row, "new_" + stem) > 0 && shown++ < most_warnings)
                warn(fmt::format("{0} was not checked: its {1} grew from 0, so {2} has no data; "
                                 "compare new_{1} with old_{1}",
                                 excerpt(row.path), stem, name));
        }
    }
}

// A new row has no old figures, so a build that both renames a row and breaks it would pass in
// silence too.
void warn_of_new_failures(const Table &table, const std::vector<Line> &lines,
                          const Evaluation &evaluation) {
    size_t shown = 0;
    for (const Line &line : lines) {
        const Row &row = table.rows[line.row];
        const double ratio = table.number(row, "new_error_ratio");
        if (ratio > 0 && std::isnan(table.number(row, "old_error_ratio")) &&
            std::isnan(evaluation.values[line.row]) && shown++ < most_warnings)
            warn(fmt::format("{} was not checked: it is new, and {:.1f}% of its calls fail",
                             excerpt(row.path), 100 * ratio));
    }
}

// A busy daemon always has open calls. One counts as hung only if it is older than the row's max or
// ten times its p99, or if no call has ever finished.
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
        const auto oldest = std::ranges::find_if(sum.open, [&](const OpenCall &call) {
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

bool Verdict::uses_any(const Table &table, std::initializer_list<std::string_view> names) const {
    const std::vector<size_t> used = with_inputs(table, columns_used);
    return std::ranges::any_of(names, [&](std::string_view name) {
        return std::ranges::count(used, table.find_builtin_column(name).value_or(no_index)) != 0;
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
        uint64_t failed = 0;
        for (const Line &line : lines) {
            if (const double value = evaluation.values[line.row];
                !std::isnan(value) && value != 0) {
                failed++;
                fails[line.row] = true;
            }
        }
        const size_t judged = count_judged(table, lines, evaluation);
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
    if (!verdict.uses_any(table, {"open", "oldest_open", "new_open", "new_oldest_open"}))
        warn_of_hung_calls(table, lines, sum);
    if (without_data != nullptr && verdict.failed.empty())
        throw Error("no row has the data for {}, so nothing was checked", excerpt(*without_data));
    return verdict;
}

} // namespace latmet::tool
