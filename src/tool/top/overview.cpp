#include "tool/top/overview.hpp"

#include "tool/base/text.hpp"
#include "tool/table/write.hpp"
#include "tool/top/detail.hpp"
#include "tool/view/report_text.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <map>
#include <set>

namespace latmet::tool::top {
namespace {

// Columns are as wide as their widest usual value, so that they stay put from frame to frame.
constexpr size_t steady_width = 7;
// All of them, with their gaps, and a little to spare.
constexpr size_t figures_width = 58;
constexpr std::string_view trend_heading = "p99 trend";
constexpr size_t least_trend_width = trend_heading.size();
constexpr size_t plain_trend_width = 20;
constexpr size_t most_alarms = 20;

// The table keeps most of the screen, however much is wrong.
void draw_alarms(Canvas &canvas, std::vector<std::string> texts, std::string_view noun) {
    const size_t most = std::clamp<size_t>(canvas.height / 5, 2, most_alarms);
    if (texts.size() > most) {
        texts[most - 1] = fmt::format("and {} more {}", texts.size() - (most - 1), noun);
        texts.resize(most);
    }
    for (const std::string &text : texts)
        canvas.add({shortened(text, canvas.width), Style::bad});
}

// What the names and the figures leave.
size_t trend_width(const std::vector<Line> &lines, size_t screen_width) {
    if (screen_width == SIZE_MAX)
        return plain_trend_width;
    size_t name_width = 0;
    for (const Line &line : lines)
        name_width = std::max(name_width, size_t{2} * line.indent + width_of(line.label));
    return std::clamp<size_t>(saturating_subtract(screen_width, name_width + figures_width),
                              least_trend_width, Trends::longest);
}

// Shows a text of our own making for each line, which `texts` keeps alive.
void put_texts(Table &table, size_t column, const std::vector<Line> &lines,
               const std::vector<std::string> &texts) {
    table.columns[column].unit = Unit::word;
    for (size_t i = 0; i < lines.size(); i++)
        table.rows[lines[i].row].cells[column].word = texts[i].c_str();
}

// In the table's own columns, and one more for the trend.
Layout lay_out(Table &table, const std::vector<Line> &lines, const std::string &sort) {
    Layout layout{lines, {}, {}};
    for (const std::string &name : sortable_columns()) {
        if (const std::optional<size_t> column = table.find_column(name))
            layout.columns.push_back(*column);
    }
    const std::optional<size_t> sorted = table.find_column(sort);
    if (sorted)
        include_column(layout.columns, *sorted);
    const size_t trend = table.add_column({"trend", Unit::word});
    layout.expendable = columns_named(table, "open,mean,max,trend,rate");
    std::erase(layout.expendable, sorted);

    for (const size_t column : layout.columns) {
        std::string &name = table.columns[column].name;
        const size_t least = table.columns[column].unit == Unit::count ? 0 : steady_width;
        if (column == sorted)
            name.insert(0, "▾");
        name = fmt::format("{:>{}}", name, least);
    }
    table.columns[trend].name = trend_heading;
    layout.columns.push_back(trend);
    return layout;
}

} // namespace

const std::vector<std::string> &sortable_columns() {
    static const std::vector<std::string> names = {"path", "rate", "mean", "p99",
                                                   "max",  "busy", "open"};
    return names;
}

void draw_heading(Canvas &canvas, const Frame &frame) {
    if (frame.window.sources != 0)
        canvas.add_lines(report_heading(frame.window, frame.is_window, {canvas.width, false}),
                         Style::heading);
    // The innermost scopes say what a hang is waiting for, and there may be no room for the rest.
    std::multimap<ptrdiff_t, std::string, std::greater<>> by_depth;
    for (const OpenCall &call : frame.window.open) {
        if (call.stuck)
            by_depth.emplace(std::count(call.path.begin(), call.path.end(), '/'),
                             "STUCK" + describe(call));
    }
    std::vector<std::string> overdue;
    for (const auto &[depth, text] : by_depth)
        overdue.push_back(text);
    draw_alarms(canvas, overdue, "stuck calls");
    draw_alarms(canvas, frame.notices, "notices");
    canvas.add({});
}

std::vector<CanvasLine> table_lines(const Frame &frame, const Trends &trends,
                                    const std::vector<Line> &lines, const std::string &sort,
                                    size_t cursor, size_t width) {
    Table table = frame.table;
    const size_t busy = table.column("busy", {});
    const Layout layout = lay_out(table, lines, sort);
    const size_t sparkline_width = trend_width(lines, width);
    std::vector<std::string> sparklines;
    std::vector<std::string> loads; // with their decimal points in line
    for (const Line &line : lines) {
        const Row &row = table.rows[line.row];
        const Cell &load = row.cells[busy];
        sparklines.push_back(trends.sparkline(row.path, sparkline_width));
        loads.push_back(load.has_number() ? fmt::format("{:.2f}", load.number) : "-");
    }
    put_texts(table, layout.columns.back(), lines, sparklines);
    put_texts(table, busy, lines, loads);

    std::set<std::string_view> stuck_paths;
    for (const OpenCall &call : frame.window.open) {
        if (call.stuck)
            stuck_paths.insert(call.path);
    }
    std::vector<CanvasLine> result = first_block(table, layout, width);
    result[0].style = Style::heading;
    for (size_t i = 0; i < lines.size(); i++) {
        if (stuck_paths.contains(table.rows[lines[i].row].path))
            result[i + 1].style = Style::bad;
    }
    // Highlighted, a sparkline would read upside down.
    const std::string &headings = result[0].text;
    if (cursor < lines.size())
        result[cursor + 1].highlighted_width =
            width_of(headings) - (headings.ends_with(trend_heading) ? sparkline_width + 1 : 0);
    return result;
}

} // namespace latmet::tool::top
