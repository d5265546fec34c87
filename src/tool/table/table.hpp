// The table that every command shows: a row for each path, and a column for each statistic.
#pragma once

#include "tool/model/snapshot.hpp"

#include <cmath>
#include <map>
#include <memory>
#include <optional>

namespace latmet::tool {

enum class Unit {
    count,
    duration, // nanoseconds
    ratio,    // 1 is 100%
    percent,
    growth, // 0.25 is a quarter more
    change, // the same, where more is worse
    number,
    word
};

struct Column {
    std::string name;
    Unit unit = Unit::number;
    // A script that derives a column of this name is older than this one, and keeps the name.
    bool yields_name = false;
    std::vector<std::string> words = {}; // those that it can hold, for Unit::word
    std::vector<size_t> inputs = {};     // the columns that it was derived from
};

struct Cell {
    double number = NAN;             // NaN is no data
    std::optional<stats::Sum> exact; // for a whole number, which may be past 2^53
    const char *word = nullptr;
    bool is_rough = false; // a percentile that is worse than 1%

    static Cell whole(const stats::Sum &value) { return {value.to_double(), value, nullptr}; }
    // Whatever is not finite is no data.
    static Cell real(double value) { return {std::isfinite(value) ? value : NAN, {}, nullptr}; }
    static Cell of_word(const char *text) { return {NAN, {}, text}; }
    bool has_number() const { return !std::isnan(number); }
};

constexpr size_t no_index = SIZE_MAX;

struct Row {
    std::string_view path;
    std::string_view name;    // the last level of the path
    unsigned depth = 0;       // 0 at the top level
    size_t parent = no_index; // a row, as is `root`
    size_t root = 0;
    size_t timer = no_index; // in the snapshot; none for an ancestor that was never timed
    size_t first_seen = 0;
    std::vector<Cell> cells; // one for each column
};

struct Table {
    std::string path_heading = "path";
    std::vector<Column> columns;
    std::vector<Row> rows; // depth first, in first-seen order
    std::map<std::string, double> counters;
    bool is_from_history = false;
    std::shared_ptr<const std::vector<std::string>> paths; // what the rows' text points into

    std::optional<size_t> find_column(std::string_view name) const;
    // The command's own column, also if it has yielded its name.
    std::optional<size_t> find_own_column(std::string_view name) const;
    // An unknown name is an Error that begins with `context` and gives the nearest name, also from
    // `other_words`.
    size_t column(std::string_view name, std::string_view context,
                  std::vector<std::string> other_words = {}) const;
    // With no data in it. A name that is taken is an Error.
    size_t add_column(const Column &column);
    bool is_name_taken(std::string_view name) const;
};

// With the standard columns. It keeps no pointer into the snapshot.
Table build_table(const Snapshot &snapshot);

// Names with commas between them.
std::vector<size_t> columns_named(const Table &table, std::string_view list);
// Unless they are there already.
void include_column(std::vector<size_t> &columns, size_t column);
void include_columns(std::vector<size_t> &columns, const Table &table, std::string_view list);

bool any_above(const Table &table, std::string_view column, double bound);

} // namespace latmet::tool
