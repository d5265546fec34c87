#include "tool/table/compare.hpp"

#include "tool/model/arithmetic.hpp"
#include "tool/table/noise.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace latmet::tool {
namespace {

// The most that an unchanged program may risk of having any row judged slower. The rows share it
// equally, and so do the statistics of a row (Bonferroni's correction).
constexpr double false_alarm_risk = 0.05;

// One path's row in each run that has it.
using Rows = std::vector<const Row *>;

// The old runs or the new runs, with their rows indexed by path.
class Side {
public:
    explicit Side(const Runs &runs) {
        for (const Snapshot &run : runs)
            tables_.push_back(build_table(run));
        for (const Table &table : tables_) {
            for (const Row &row : table.rows)
                rows_[row.path].push_back(&row);
        }
    }

    const Rows &rows(std::string_view path) { return rows_[path]; }

private:
    std::vector<Table> tables_;
    std::unordered_map<std::string_view, Rows> rows_;
};

// How one statistic of one row has changed.
struct Change {
    Cell before;
    Cell after;
    Cell change;
    Interval interval = {NAN, NAN}; // the 95% confidence interval of `change`, if there is one
};

std::vector<double> numbers_of(const Rows &rows, size_t column) {
    std::vector<double> numbers;
    for (const Row *row : rows) {
        if (row->cells[column].has_number())
            numbers.push_back(row->cells[column].number);
    }
    return numbers;
}

bool all_positive(const std::vector<double> &numbers) {
    return std::ranges::all_of(numbers, [](double number) { return number > 0; });
}

enum class Average { geometric, arithmetic, largest };

// If all runs agree, the result is their own cell, so that a whole number stays exact.
Cell average_of(const Rows &rows, size_t column, Average average) {
    Cell largest;
    bool is_rough = false;
    for (const Row *row : rows) {
        const Cell &cell = row->cells[column];
        if (cell.has_number() && (!largest.has_number() || cell.number > largest.number))
            largest = cell;
        is_rough = is_rough || cell.is_rough;
    }
    const std::vector<double> numbers = numbers_of(rows, column);
    const bool differ = std::ranges::count(numbers, largest.number) != std::ssize(numbers);
    Cell result = largest;
    if (differ && average == Average::geometric)
        result = Cell::real(geometric_mean(numbers));
    else if (differ && average == Average::arithmetic)
        result = Cell::real(std::accumulate(numbers.begin(), numbers.end(), 0.0) /
                            static_cast<double>(numbers.size()));
    result.is_rough = is_rough;
    return result;
}

bool has_two_timed_runs(const Rows &rows) {
    return std::ranges::count_if(rows, [](const Row *row) { return row->timer != no_index; }) >= 2;
}

// "added", "removed" or null. A path that is timed on one side, and is only an ancestor of timed
// paths on the other, counts as added or removed too.
const char *status_of(const Rows &before, const Rows &after) {
    const auto presence = [](const Rows &rows) {
        int most = 0;
        for (const Row *row : rows)
            most = std::max(most, row->timer == no_index ? 1 : 2);
        return most;
    };
    if (presence(before) == presence(after))
        return nullptr;
    return presence(before) < presence(after) ? "added" : "removed";
}

// Computes the cells of one path. `standard` is an empty table, which names the runs' columns.
class RowComparison {
public:
    RowComparison(const Table &standard, const Rows &before, const Rows &after)
        : standard_(standard), before_(before), after_(after) {
        for (size_t column = 0; column < standard.columns.size(); column++)
            changes_.push_back(change_of(column));
    }

    // In the order of `columns_of_comparison`. `risk` is this row's share of false_alarm_risk.
    std::vector<Cell> cells(double threshold, double risk) const {
        double regression = NAN;
        for (const char *name : {"mean", "p50", "p99"})
            regression = std::fmax(regression, of(name).change.number);
        const char *word = verdict(threshold, risk);
        std::vector<Cell> cells{Cell::of_word(status_of(before_, after_)), Cell::real(regression),
                                Cell::of_word(word),
                                Cell::whole(word == std::string_view("slower") ? 1 : 0)};
        for (const Change &each : changes_)
            cells.insert(cells.end(),
                         {each.before, each.after, each.change, Cell::real(each.interval.low),
                          Cell::real(each.interval.high)});
        return cells;
    }

private:
    const Change &of(std::string_view name) const { return changes_[standard_.column(name)]; }

    Change change_of(size_t column) const {
        const std::string &name = standard_.columns[column].name;
        const std::vector<double> before = numbers_of(before_, column);
        const std::vector<double> after = numbers_of(after_, column);
        Average average =
            all_positive(before) && all_positive(after) ? Average::geometric : Average::arithmetic;
        if (name == "percentile_error")
            average = Average::largest;
        const Cell from = average_of(before_, column, average);
        const Cell to = average_of(after_, column, average);
        Change result{
            from, to,
            Cell::real(from.number == to.number ? 0 : (to.number - from.number) / from.number)};
        if (average == Average::geometric && can_measure(name, before_) &&
            can_measure(name, after_))
            result.interval = change_interval(before, after).value_or(result.interval);
        return result;
    }

    // A percentile can be trusted only if every run has enough calls for one to lie above it, and a
    // histogram that holds all its calls. Any other statistic can always be trusted.
    bool can_measure(std::string_view name, const Rows &rows) const {
        static const std::map<std::string_view, double> least_calls = {
            {"p50", 1}, {"ok_p50", 1}, {"p90", 10}, {"p99", 100}, {"ok_p99", 100}, {"p999", 1000}};
        const auto least = least_calls.find(name);
        const auto is_unfit = [&](const Row *row) {
            const double left_out = name.starts_with("ok_") ? standard_.number(*row, "errors") : 0;
            return standard_.number(*row, "count") - left_out < least->second ||
                   standard_.number(*row, "percentile_error") >= stats::unknown_percentile_error;
        };
        return least == least_calls.end() || std::ranges::none_of(rows, is_unfit);
    }

    // Whether a statistic's interval leaves out 0, and noise alone would change the statistic as
    // much with a probability of `risk` at most.
    bool is_significant(std::string_view name, double risk) const {
        const auto [low, high] = of(name).interval;
        const bool leaves_out_zero = low > 0 || high < 0;
        if (!leaves_out_zero)
            return false;
        const Change &error = of("percentile_error");
        const double rounding =
            name.ends_with("mean") ? 0 : std::fmax(error.before.number, error.after.number);
        const size_t column = standard_.column(name);
        return p_value(numbers_of(before_, column), numbers_of(after_, column), rounding) <= risk;
    }

    // A failed call takes a different time. So if the error ratio has changed, only the successful
    // calls are compared. If no call has failed, they are all the calls.
    std::vector<const char *> judged_statistics() const {
        const double before = of("error_ratio").before.number;
        const double after = of("error_ratio").after.number;
        const bool has_changed =
            fails_notably_more(after, before) || fails_notably_more(before, after);
        std::vector<const char *> names{"ok_mean", "ok_p50", "ok_p99"};
        if (!has_changed && (before > 0 || after > 0))
            names.insert(names.end(), {"mean", "p50", "p99"});
        return names;
    }

    // "slower" or "faster" if some statistic has changed significantly, and by more than the
    // threshold. "same" if every interval lies within the threshold. Otherwise "unsure".
    const char *verdict(double threshold, double row_risk) const {
        const Change &errors = of("error_ratio");
        const bool fails_more = fails_notably_more(errors.after.number, errors.before.number);
        const std::vector<const char *> names = judged_statistics();
        const double risk = row_risk / static_cast<double>(names.size());
        // A speed-up by the same factor: -20% for a threshold of +25%.
        const double faster_threshold = 1 / (1 + threshold) - 1;
        bool is_faster = false;
        bool is_no_slower = !fails_more;
        bool is_no_faster = true;
        for (const char *name : names) {
            const double change = of(name).change.number;
            if (change > threshold && is_significant(name, risk))
                return "slower";
            is_faster = is_faster || (change < faster_threshold && is_significant(name, risk));
            const auto [low, high] = of(name).interval;
            is_no_slower = is_no_slower && high <= threshold;
            is_no_faster = is_no_faster && low >= faster_threshold;
        }
        if (is_faster && !fails_more)
            return "faster";
        return is_no_slower && is_no_faster ? "same" : "unsure";
    }

    const Table &standard_;
    const Rows &before_;
    const Rows &after_;
    std::vector<Change> changes_; // one for each standard column
};

std::vector<Column> columns_of_comparison(const Table &standard) {
    std::vector<Column> columns{
        {"status", Unit::word, false, {"added", "removed"}},
        {"regression", Unit::change},
        {"verdict", Unit::word, true, {"slower", "faster", "same", "unsure"}},
        {"slower", Unit::count, true}};
    for (const Column &column : standard.columns) {
        // More calls are not a regression, so their change is not coloured.
        const Unit change =
            column.name == "count" || column.name == "rate" ? Unit::growth : Unit::change;
        columns.insert(columns.end(), {{"old_" + column.name, column.unit, column.is_overridable},
                                       {"new_" + column.name, column.unit, column.is_overridable},
                                       {column.name + "_change", change, column.is_overridable},
                                       {column.name + "_change_low", Unit::growth, true},
                                       {column.name + "_change_high", Unit::growth, true}});
    }
    return columns;
}

// The number of shown rows that have enough runs for a verdict, or 1 if there are none.
double judged_rows(const Table &table, Arrangement shown, Side &before, Side &after) {
    shown.sort = "first-seen"; // the column that the user sorts by may not exist yet
    const auto count = std::ranges::count_if(arrange(table, shown), [&](const Line &line) {
        const std::string_view path = table.rows[line.row].path;
        return has_two_timed_runs(before.rows(path)) && has_two_timed_runs(after.rows(path));
    });
    return std::fmax(1, static_cast<double>(count));
}

} // namespace

Table compare(const Runs &old_runs, const Runs &new_runs, double threshold, Arrangement shown) {
    Side before(old_runs);
    Side after(new_runs);
    const Snapshot new_sum = add(new_runs);
    const Table standard = build_table({});
    Table table = build_table(add({add(old_runs), new_sum}));
    const double risk = false_alarm_risk / judged_rows(table, std::move(shown), before, after);
    table.columns = columns_of_comparison(standard);
    table.counters.clear();
    for (const Counter &counter : new_sum.counters)
        table.counters[counter.path] =
            static_cast<double>(counter.value) / static_cast<double>(new_runs.size());
    for (Row &row : table.rows)
        row.cells = RowComparison(standard, before.rows(row.path), after.rows(row.path))
                        .cells(threshold, risk);
    return table;
}

} // namespace latmet::tool
