// Draws the table of a service's timers.
#include "tool/top/screens.hpp"

#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool::top {
namespace {

// Columns are as wide as their widest usual value, so that they stay put from frame to frame.
constexpr size_t steady_width = 7;
constexpr std::string_view trend_heading = "p99 trend";
constexpr size_t plain_trend_width = 20;
constexpr size_t widest_trend = 60;

// The column of a sparkline that holds that time, with the newest on the right. Each interval has
// one column. If the intervals do not fit, the time is split evenly.
size_t column_of(int64_t time_ms, const std::vector<Trend::Interval> &intervals, size_t width) {
    const int64_t begin_ms = intervals.front().begin_ms;
    const int64_t end_ms = intervals.back().end_ms;
    time_ms = std::max(begin_ms, std::min(time_ms, end_ms));
    if (intervals.size() > width)
        return static_cast<size_t>(time_ms - begin_ms) * width /
               static_cast<size_t>(end_ms - begin_ms + 1);
    const auto interval =
        std::ranges::lower_bound(intervals, time_ms, {}, &Trend::Interval::end_ms);
    return width - std::max<size_t>(static_cast<size_t>(intervals.end() - interval), 1);
}

// A row's p99 over time, in exactly `width` columns. Bars are scaled from 0 to the highest shown. A
// bar that has several intervals shows the worst of them.
std::string sparkline(const Trend &trend, std::string_view path, size_t width) {
    static constexpr const char *bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    const std::vector<Trend::Interval> &intervals = trend.intervals();
    std::vector<float> values(width, NAN);
    float highest = 1;
    for (const Trend::Sample &sample : trend.samples_of(path)) {
        const auto [begin_ms, end_ms] = intervals[sample.interval];
        const size_t last = column_of(end_ms, intervals, width);
        for (size_t i = column_of(begin_ms + 1, intervals, width); i <= last; i++)
            values[i] = std::fmax(values[i], sample.p99_ns);
        highest = std::max(highest, sample.p99_ns);
    }
    std::string line;
    for (const float value : values)
        line +=
            std::isnan(value) ? " " : bars[std::lround(value / highest * (std::size(bars) - 1))];
    return line;
}

// A line of `width` columns that ends in the view's marks, each under its time in the sparklines.
// Their key comes before them.
std::string line_of_marks(const ServiceView &view, size_t trend_width, size_t width) {
    // A column shows the last of these that it has.
    static constexpr std::pair<std::string_view, char> signs[] = {
        {"started", '^'}, {"stuck", '!'}, {"deadlock", 'D'}, {"crashed", 'X'}};
    const std::vector<Trend::Interval> &intervals = view.trend.intervals();
    // One more column keeps a restart in sight, beside the crash that came just before it.
    std::string columns(trend_width + 1, ' ');
    std::vector<std::string> key;
    for (const auto &[kind, sign] : signs) {
        for (const Mark &mark : view.marks) {
            if (mark.kind != kind)
                continue;
            const size_t first = column_of(mark.begin_ms, intervals, trend_width);
            const size_t last = column_of(mark.end_ms, intervals, trend_width);
            for (size_t i = first; i <= last; i++) {
                if (std::exchange(columns[i], sign) == '^' && sign != '^' && columns[i + 1] == ' ')
                    columns[i + 1] = '^';
            }
        }
        if (columns.find(sign) != std::string::npos)
            key.push_back(fmt::format("{} {}", sign, kind));
    }
    const size_t key_width = saturating_subtract(width, trend_width + 2);
    return right_aligned(shortened(joined(key, "  "), key_width), key_width) + "  " + columns;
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

// Plain frames have none, since a script may take each line of the table for a row.
bool shows_marks(const Canvas &canvas, const ServiceView &view) {
    return canvas.width != SIZE_MAX && !view.marks.empty() && !view.trend.intervals().empty();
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
    if (shows_marks(canvas, view) && top.ends_with(trend_heading) && !lines.empty()) {
        CanvasLine marks{line_of_marks(view, trend_width, width_of(top))};
        if (width_of(marks.text) > canvas.width)
            marks.text.pop_back();
        marks.text.erase(marks.text.find_last_not_of(' ') + 1);
        drawn.push_back(std::move(marks));
    }
    for (CanvasLine &line : drawn)
        canvas.add(std::move(line));
}

} // namespace latmet::tool::top
