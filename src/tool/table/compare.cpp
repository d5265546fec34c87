#include "tool/table/compare.hpp"

#include "tool/model/arithmetic.hpp"
#include "tool/table/noise.hpp"

#include <algorithm>
#include <unordered_map>

namespace latmet::tool {
namespace {

// One path's row in each run that has it.
using Rows = std::vector<const Row *>;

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

// What one column says of one row.
struct Change {
    Cell before;
    Cell after;
    Cell change;
    std::optional<Interval> interval;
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
    return std::all_of(numbers.begin(), numbers.end(), [](double number) { return number > 0; });
}

enum class Average { geometric, arithmetic, largest };

Cell average_of(const Rows &rows, size_t column, Average average) {
    const std::vector<double> numbers = numbers_of(rows, column);
    Cell result;
    double sum = 0;
    bool is_rough = false;
    for (const Row *row : rows) {
        const Cell &cell = row->cells[column];
        if (cell.has_number() && !(cell.number <= result.number))
            result = cell;
        sum += cell.has_number() ? cell.number : 0;
        is_rough = is_rough || cell.is_rough;
    }
    const bool differ =
        std::count(numbers.begin(), numbers.end(), result.number) != std::ssize(numbers);
    if (differ && average == Average::geometric)
        result = Cell::real(geometric_mean(numbers));
    else if (differ && average == Average::arithmetic)
        result = Cell::real(sum / static_cast<double>(numbers.size()));
    result.is_rough = is_rough;
    return result;
}

// A path that is a timer on one side and only an ancestor on the other has come or gone too.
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

class RowComparison {
public:
    RowComparison(const Table &standard, const Rows &before, const Rows &after)
        : standard_(standard), before_(before), after_(after) {
        for (size_t column = 0; column < standard.columns.size(); column++)
            changes_.push_back(change_of(column));
    }

    // In the order of `columns_of_comparison`.
    std::vector<Cell> cells(double threshold) const {
        double regression = NAN;
        for (const char *name : {"mean", "p50", "p99"})
            regression = std::fmax(regression, of(name).change.number);
        const char *word = verdict(threshold);
        std::vector<Cell> cells{Cell::of_word(status_of(before_, after_)), Cell::real(regression),
                                Cell::of_word(word),
                                Cell::whole(word == std::string_view("slower") ? 1 : 0)};
        for (const Change &change : changes_) {
            const Interval interval = change.interval.value_or(Interval{NAN, NAN});
            cells.insert(cells.end(), {change.before, change.after, change.change,
                                       Cell::real(interval.low), Cell::real(interval.high)});
        }
        return cells;
    }

private:
    const Change &of(std::string_view name) const { return changes_[standard_.column(name, {})]; }

    Change change_of(size_t column) const {
        const std::string &name = standard_.columns[column].name;
        const std::vector<double> before = numbers_of(before_, column);
        const std::vector<double> after = numbers_of(after_, column);
        Average average =
            all_positive(before) && all_positive(after) ? Average::geometric : Average::arithmetic;
        if (name == "percentile_error")
            average = Average::largest;
        Change result{
            average_of(before_, column, average), average_of(after_, column, average), {}, {}};
        const double from = result.before.number;
        result.change =
            Cell::real(from == result.after.number ? 0 : (result.after.number - from) / from);
        if (average == Average::geometric && can_measure(name, before_) &&
            can_measure(name, after_))
            result.interval = change_interval(before, after);
        return result;
    }

    // A percentile needs a call above it in every run, and a histogram that has them all.
    bool can_measure(std::string_view name, const Rows &rows) const {
        static const std::map<std::string_view, double> least_calls = {
            {"p50", 1}, {"ok_p50", 1}, {"p90", 10}, {"p99", 100}, {"ok_p99", 100}, {"p999", 1000}};
        const auto least = least_calls.find(name);
        return least == least_calls.end() ||
               std::none_of(rows.begin(), rows.end(), [&](const Row *row) {
                   const auto number = [&](const char *column) {
                       return row->cells[standard_.column(column, {})].number;
                   };
                   return number("count") - (name.starts_with("ok_") ? number("errors") : 0) <
                              least->second ||
                          number("percentile_error") >= stats::unknown_percentile_error;
               });
    }

    const char *verdict(double threshold) const {
        const Change &errors = of("error_ratio");
        const bool fails_more = fails_notably_more(errors.after.number, errors.before.number);
        // Calls that fail take another time, so where their share differs only the rest compare.
        std::vector<const char *> names{"ok_mean", "ok_p50", "ok_p99"};
        if (!fails_more && !fails_notably_more(errors.before.number, errors.after.number))
            names.insert(names.end(), {"mean", "p50", "p99"});
        const double least = 1 / (1 + threshold) - 1;
        bool is_faster = false;
        bool is_no_slower = !fails_more;
        bool is_no_faster = true;
        for (const char *name : names) {
            const auto [low, high] = of(name).interval.value_or(Interval{NAN, NAN});
            if (low > 0 && of(name).change.number > threshold)
                return "slower";
            is_faster = is_faster || (high < 0 && of(name).change.number < least);
            is_no_slower = is_no_slower && high <= threshold;
            is_no_faster = is_no_faster && low >= least;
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
        // More calls are no worse, only more.
        const Unit change =
            column.name == "count" || column.name == "rate" ? Unit::growth : Unit::change;
        columns.insert(columns.end(), {{"old_" + column.name, column.unit, column.yields_name},
                                       {"new_" + column.name, column.unit, column.yields_name},
                                       {column.name + "_change", change, column.yields_name},
                                       {column.name + "_change_low", Unit::growth, true},
                                       {column.name + "_change_high", Unit::growth, true}});
    }
    return columns;
}

} // namespace

Table compare(const Runs &old_runs, const Runs &new_runs, double threshold) {
    Side before(old_runs);
    Side after(new_runs);
    const Snapshot new_sum = add(new_runs);
    const Table standard = build_table({});
    Table table = build_table(add({add(old_runs), new_sum}));
    table.columns = columns_of_comparison(standard);
    table.counters.clear();
    for (const Counter &counter : new_sum.counters)
        table.counters[counter.path] =
            static_cast<double>(counter.value) / static_cast<double>(new_runs.size());
    for (Row &row : table.rows)
        row.cells =
            RowComparison(standard, before.rows(row.path), after.rows(row.path)).cells(threshold);
    return table;
}

} // namespace latmet::tool
