#include "tool/table/caveats.hpp"

#include "format/report.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/table/compare.hpp"

namespace latmet::tool {

namespace {

// The first row's path and a count of the others, as in: "db" and 2 more rows
std::string named(const Table &table, const std::vector<Line> &lines) {
    return excerpt(table.rows[lines[0].row].path) +
           (lines.size() > 1 ? " and " + counted(lines.size() - 1, "more row") : "");
}

template <class Test>
std::vector<Line> filtered(std::vector<Line> lines, Test test) {
    std::erase_if(lines, [&](const Line &line) { return !test(line); });
    return lines;
}

// Whether the row is not judged slower, though some statistic of its successful calls grew past the
// threshold, with its interval above 0.
bool only_looks_slower(const Table &table, const Row &row, double threshold) {
    const auto has_grown = [&](const std::string &change) {
        return table.number(row, change) > threshold && table.number(row, change + "_low") > 0;
    };
    return table.number(row, "slower") == 0 &&
           (has_grown("ok_mean_change") || has_grown("ok_p50_change") ||
            has_grown("ok_p99_change"));
}

} // namespace

Caveats percentile_caveats(const Table &table, const std::vector<Line> &lines) {
    std::vector<size_t> columns;
    for (const char *name : {"percentile_error", "old_percentile_error", "new_percentile_error"}) {
        if (const std::optional<size_t> column = table.find_builtin_column(name))
            columns.push_back(*column);
    }
    format::InaccurateRows bounded;
    format::InaccurateRows unbounded;
    for (const Line &line : lines) {
        const Row &row = table.rows[line.row];
        double error = 0;
        for (const size_t column : columns)
            error = std::fmax(error, row.cells[column].number);
        (error < stats::unknown_percentile_error ? bounded : unbounded)
            .add(text_of(row.path), error);
    }
    Caveats caveats;
    if (bounded.count != 0)
        caveats.push_back(table.is_from_history ? std::string(history_caveat) : written(bounded));
    if (unbounded.count != 0)
        caveats.push_back(written(unbounded));
    return caveats;
}

Caveats failure_caveats(const Table &table, const std::vector<Line> &lines) {
    const auto ratio = [&](const Line &line, bool is_new) {
        return table.number(table.rows[line.row], is_new ? "new_error_ratio" : "old_error_ratio");
    };
    Caveats caveats;
    for (const bool has_grown : {true, false}) {
        const std::vector<Line> changed = filtered(lines, [&](const Line &line) {
            return fails_notably_more(ratio(line, has_grown), ratio(line, !has_grown));
        });
        if (!changed.empty())
            caveats.push_back(fmt::format(
                "{} calls fail in {}: {:.1f}%, from {:.1f}%; only the ok_ columns leave them out",
                has_grown ? "more" : "fewer", named(table, changed), 100 * ratio(changed[0], true),
                100 * ratio(changed[0], false)));
    }
    return caveats;
}

Caveats verdict_caveats(const Table &table, const std::vector<Line> &lines, double threshold) {
    const auto has = [&](const Line &line, const char *name) {
        return !std::isnan(table.number(table.rows[line.row], name));
    };
    const std::vector<Line> few_runs = filtered(lines, [&](const Line &line) {
        return has(line, "ok_mean_change") && !has(line, "ok_mean_change_low");
    });
    const std::vector<Line> few_calls = filtered(lines, [&](const Line &line) {
        return has(line, "ok_mean_change_low") && !has(line, "ok_p99_change_low");
    });
    const std::vector<Line> suspects = filtered(lines, [&](const Line &line) {
        return only_looks_slower(table, table.rows[line.row], threshold);
    });
    Caveats caveats;
    if (!suspects.empty())
        caveats.push_back(named(table, suspects) +
                          " may be slower, but among so many figures that can be chance; more "
                          "runs would tell");
    if (!few_runs.empty())
        caveats.push_back("too few runs timed " + named(table, few_runs) +
                          " for a verdict, which takes two a side");
    if (!few_calls.empty())
        caveats.push_back("too few calls to judge the p99 of " + named(table, few_calls) +
                          ", which takes 100 that succeed in every run");
    return caveats;
}

} // namespace latmet::tool
