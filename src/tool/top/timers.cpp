// Draws the table of a service's timers.
#include "tool/top/screens.hpp"

#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

#include <algorithm>

namespace latmet::tool::top {
namespace {

// Columns are as wide as their widest usual value, so that they stay put from frame to frame.
constexpr size_t steady_width = 7;
constexpr std::string_view trend_heading = "p99 trend";
constexpr size_t plain_trend_width = 20;
constexpr size_t widest_trend = 60;

// A row's p99 over time, in exactly `width` columns with the newest on the right. Bars are scaled
// from 0 to the highest shown. Each bar is one interval. If the intervals do not fit, the time is
// split evenly and each bar is the worst p99 in its part.
std::string sparkline(const Trend &trend, std::string_view path, size_t width) {
    static constexpr const char *bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    const std::vector<Trend::Interval> &intervals = trend.intervals();
    std::vector<float> values(width, NAN);
    float highest = 1;
    for (const Trend::Sample &sample : trend.samples_of(path)) {
        size_t first = width - intervals.size() + sample.interval;
        size_t last = first;
        if (intervals.size() > width) {
            const auto place_of = [&](int64_t time_ms) {
                const int64_t begin_ms = intervals.front().begin_ms;
                const auto whole_ms = static_cast<size_t>(intervals.back().end_ms - begin_ms);
                return std::min(static_cast<size_t>(time_ms - begin_ms) * width / (whole_ms + 1),
                                width - 1);
            };
            first = place_of(intervals[sample.interval].begin_ms + 1);
            last = place_of(intervals[sample.interval].end_ms);
        }
        for (size_t i = first; i <= last; i++)
            values[i] = std::fmax(values[i], sample.p99_ns);
        highest = std::max(highest, sample.p99_ns);
    }
    std::string line;
    for (const float value : values)
        line +=
            std::isnan(value) ? " " : bars[std::lround(value / highest * (std::size(bars) - 1))];
    return line;
}

std::string heading_of(const Column &column, bool is_sorted) {
    const std::string name = (is_sorted ? "▾" : "") + column.name;
    return fmt::format("{:>{}}", name, column.unit == Unit::count ? 0 : steady_width);
}

std::string text_in(const Column &column, const Cell &cell) {
    // A fixed number of decimals keeps the points in line.
    if (column.name == "busy" && cell.has_number())
        return fmt::format("{:.2f}", cell.number);
    return readable(cell, column.unit);
}

} // namespace

std::vector<std::string> sortable_columns(const ServiceView &view) {
    std::vector<std::string> names = {"path", "rate", "mean", "p99", "max", "busy", "open"};
    if (view.has_rough_rows)
        names.emplace_back("percentile_error");
    if (any_above(view.table, "errors", 0))
        names.insert(names.begin() + 2, {"errors", "error_ratio"});
    return names;
}

void draw_timers(Canvas &canvas, const ServiceView &view, const std::vector<Line> &lines,
                 const std::string &sort, Span span) {
    const Table &table = view.table;
    std::vector<std::string> names = sortable_columns(view);
    names.push_back(sort);
    std::vector<size_t> columns;
    for (const std::string &name : names) {
        if (const std::optional<size_t> column = table.find_column(name))
            include_column(columns, *column);
    }
    std::vector<std::string> headings = {"path"};
    size_t taken = 0;
    for (size_t i = span.first; i < span.end; i++)
        taken = std::max(taken, size_t{2} * lines[i].indent + width_of(lines[i].label));
    for (const size_t column : columns) {
        const Column &each = table.columns[column];
        // Count the gap between columns, and one to spare.
        taken += width_of(headings.emplace_back(heading_of(each, each.name == sort))) + 3;
    }
    headings.emplace_back(trend_heading);
    const size_t trend_width =
        canvas.width == SIZE_MAX ? plain_trend_width
                                 : std::clamp<size_t>(saturating_subtract(canvas.width, taken + 2),
                                                      trend_heading.size(), widest_trend);

    Grid grid(headings);
    for (size_t i = span.first; i < span.end; i++) {
        const Row &row = table.rows[lines[i].row];
        std::vector<std::string> texts;
        texts.reserve(columns.size() + 1);
        for (const size_t column : columns)
            texts.push_back(text_in(table.columns[column], row.cells[column]));
        texts.push_back(sparkline(view.trend, row.path, trend_width));
        grid.add(std::string(lines[i].label), lines[i].indent, std::move(texts));
    }
    // The sorted column's heading has a mark, so it matches none of these and is never dropped.
    std::vector<std::string> expendable;
    for (const size_t column : columns_named(table, "percentile_error,errors,open,mean,max,rate"))
        expendable.push_back(heading_of(table.columns[column], false));
    expendable.emplace(expendable.end() - 1, trend_heading);

    std::vector<CanvasLine> drawn = grid.lines(canvas.width, expendable);
    const std::string &top = drawn[0].text;
    for (size_t i = span.first; i < span.end; i++) {
        CanvasLine &line = drawn[i - span.first + 1];
        if (view.stuck_paths.contains(table.rows[lines[i].row].path))
            line.style = Style::bad;
        // The highlight stops before the sparkline, whose bars would look upside down in reverse
        // video.
        if (i == span.cursor)
            line.highlighted_width =
                width_of(top) - (top.ends_with(trend_heading) ? trend_width + 1 : 0);
    }
    for (CanvasLine &line : drawn)
        canvas.add(std::move(line));
}

} // namespace latmet::tool::top
