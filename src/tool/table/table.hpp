// The table that every command shows: a row for each timer path, and a column for each statistic.
// build.cpp fills one from a snapshot, arrange.hpp chooses and sorts its rows, and write.hpp prints
// it.
#pragma once

#include "tool/model/snapshot.hpp"

#include <cmath>
#include <map>
#include <memory>
#include <optional>

namespace latmet::tool {

// What a column's numbers mean, which decides how they are printed.
enum class Unit {
    count,
    duration, // nanoseconds
    ratio,    // 1 is 100%
    percent,  // 100 is 100%
    growth,   // a relative change: 0.25 is a quarter more
    change,   // the same, but more is worse, so it is coloured
    number,
    word // text, not a number
};

struct Column {
    std::string name;
    Unit unit = Unit::number;
    // Set for built-in columns that are newer than 0.1.0. An older script may --derive a column of
    // the same name, so that is allowed, and the name then means the derived column.
    bool is_overridable = false;
    std::vector<std::string> words = {}; // for Unit::word, the values that it can hold
    std::vector<size_t> inputs = {};     // for a derived column, those that its formula uses
};

struct Cell {
    double number = NAN;             // NaN means no data
    std::optional<stats::Sum> exact; // set for a whole number, since a double rounds past 2^53
    const char *word = nullptr;
    bool is_rough = false; // a percentile whose error may be over 1%

    static Cell whole(const stats::Sum &value) { return {value.to_double(), value, nullptr}; }
    // A value that is not finite, as after a division by zero, becomes no data.
    static Cell real(double value) { return {std::isfinite(value) ? value : NAN, {}, nullptr}; }
    static Cell of_word(const char *text) { return {NAN, {}, text}; }
    bool has_number() const { return !std::isnan(number); }
    bool has_data() const { return has_number() || word != nullptr; }
};

// Whether a > b by more than rounding explains. As doubles, 0.07 is greater than 0.06 + 0.01.
inline bool exceeds(double a, double b) {
    const bool are_whole = a == std::trunc(a) && b == std::trunc(b);
    return a - b > (are_whole ? 0 : 1e-12 * std::fabs(b));
}

constexpr size_t no_index = SIZE_MAX;

struct Row {
    std::string_view path;
    std::string_view name;    // the last level of the path
    unsigned depth = 0;       // 0 at the top level
    size_t parent = no_index; // an index into Table::rows
    size_t root = 0;          // the index of its top-level ancestor, or its own
    size_t timer = no_index;  // an index into the snapshot's timers; none for an untimed ancestor
    size_t first_seen = 0;    // rows that the program used earlier have lower numbers
    std::vector<Cell> cells;  // one for each column
};

struct Table {
    std::string path_heading = "path";
    std::vector<Column> columns;
    std::vector<Row> rows; // depth first, in first-seen order
    std::map<std::string, double> counters;
    bool is_from_history = false;
    std::shared_ptr<const std::vector<std::string>> paths; // owns the rows' `path` and `name`

    // If a derived column has overridden a built-in one, these find the derived and the built-in
    // column respectively.
    std::optional<size_t> find_column(std::string_view name) const;
    std::optional<size_t> find_builtin_column(std::string_view name) const;
    // As find_column, but an unknown name throws an Error. Its message begins with `context`, and
    // suggests the nearest of the columns' names and `other_words`.
    size_t column(std::string_view name, std::string_view context = {},
                  std::vector<std::string> other_words = {}) const;
    // A row's value in a built-in column; NaN if it has no data or there is no such column.
    double number(const Row &row, std::string_view name) const;
    // Appends a column of empty cells, and returns its index. Throws an Error if the name is taken.
    size_t add_column(const Column &column);
    bool is_name_taken(std::string_view name) const;
};

// The table has the standard columns, and keeps no pointer into the snapshot.
Table build_table(const Snapshot &snapshot);

// The indexes of the columns in a list such as "count,p99".
std::vector<size_t> columns_named(const Table &table, std::string_view list);
// These append to `columns` the indexes that it does not hold yet.
void include_column(std::vector<size_t> &columns, size_t column);
void include_columns(std::vector<size_t> &columns, const Table &table, std::string_view list);

// Whether any row's value in that built-in column is over `bound`.
bool any_above(const Table &table, std::string_view column, double bound);

} // namespace latmet::tool
