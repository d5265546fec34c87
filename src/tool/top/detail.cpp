// Draws the screen of one row: its figures, its histogram and its calls.
#include "tool/top/screens.hpp"

#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/view/stacks.hpp"

#include <algorithm>

namespace latmet::tool::top {
namespace {

Timer timer_in(const Snapshot &snapshot, const std::string &path) {
    const auto timer = std::ranges::find(snapshot.timers, path, &Timer::path);
    return timer != snapshot.timers.end() ? *timer : Timer();
}

void draw_figures(Canvas &canvas, const std::string &path, const Snapshot &both) {
    const Table table = build_table(both);
    std::vector<size_t> columns =
        columns_named(table, "count,mean,min,p50,p90,p99,p999,max,slow_count");
    if (any_above(table, "errors", 0))
        include_columns(columns, table, "errors,error_ratio,ok_p99");
    if (any_above(table, "percentile_error", stats::usual_percentile_error))
        include_columns(columns, table, "percentile_error");
    std::vector<std::string> headings(1);
    for (const size_t column : columns)
        headings.push_back(table.columns[column].name);
    Grid grid(headings);
    for (const Row &row : table.rows) {
        std::vector<std::string> texts;
        texts.reserve(columns.size());
        for (const size_t column : columns)
            texts.push_back(readable(row.cells[column], table.columns[column].unit));
        grid.add(std::string(row.name), 0, texts);
    }
    canvas.add({printable(path), Style::heading});
    std::vector<CanvasLine> lines =
        grid.lines(canvas.width, {"min", "p999", "p90", "slow_count", "ok_p99", "errors",
                                  "percentile_error", "mean", "count", "p50"});
    lines[0].style = Style::faint;
    for (const CanvasLine &line : lines)
        canvas.add(line);
}

// Returns the lower edges of at most `most` bins that cover the histogram. The edges are round
// numbers, from the finest ladder that needs few enough.
std::vector<double> bin_edges(const std::vector<stats::Bucket> &histogram, size_t most) {
    static const std::vector<double> ladders[] = {{1, 1.5, 2, 3, 5, 7}, {1, 2, 5}, {1, 3}, {1}};
    const auto lowest = static_cast<double>(stats::middle_of(histogram.front().lowest_ns));
    const auto highest = static_cast<double>(stats::middle_of(histogram.back().lowest_ns));
    std::vector<double> edges;
    for (const std::vector<double> &ladder : ladders) {
        edges = {0};
        for (uint64_t decade = 10; decade < UINT64_MAX / 10; decade *= 10) {
            for (const double step : ladder) {
                const double edge = step * static_cast<double>(decade);
                if (edge <= lowest)
                    edges = {edge};
                else if (edge <= highest)
                    edges.push_back(edge);
            }
        }
        if (edges.size() <= most)
            break;
    }
    // The last bin takes the rest.
    edges.resize(std::min(edges.size(), most));
    return edges;
}

// Returns a text of `width` columns for each bin: its count and its bar.
std::vector<std::string> bars_of(const Timer &timer, const std::vector<double> &edges,
                                 size_t width) {
    static constexpr const char *eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    std::vector<uint64_t> counts(edges.size());
    for (const stats::Bucket &bucket : timer.histogram) {
        const auto above =
            std::upper_bound(edges.begin() + 1, edges.end(),
                             static_cast<double>(stats::middle_of(bucket.lowest_ns)));
        uint64_t &count = counts[static_cast<size_t>(above - edges.begin() - 1)];
        count = saturating_add(count, bucket.count);
    }
    const auto highest = static_cast<double>(*std::ranges::max_element(counts));
    const size_t count_width = std::max(figure_width, fmt::formatted_size(" {:.0f}", highest));
    const auto longest = static_cast<double>(8 * saturating_subtract(width, count_width + 1));
    std::vector<std::string> bars;
    for (const uint64_t count : counts) {
        std::string bar;
        if (count != 0) {
            const auto length =
                static_cast<size_t>(std::ceil(static_cast<double>(count) / highest * longest));
            bar = right_aligned(std::to_string(count), count_width) + ' ';
            for (size_t i = 0; i < length / 8; i++)
                bar += "█";
            bar += eighths[length % 8];
        }
        bars.push_back(bar + std::string(saturating_subtract(width, width_of(bar)), ' '));
    }
    return bars;
}

void draw_histogram(Canvas &canvas, const Timer &window, const Timer &lifetime, size_t most_bins) {
    const std::vector<double> edges = bin_edges(lifetime.histogram, most_bins);
    const size_t width = saturating_subtract(canvas.width, figure_width) / 2;
    const std::vector<std::string> window_bars = bars_of(window, edges, width);
    const std::vector<std::string> lifetime_bars = bars_of(lifetime, edges, width);
    canvas.add({});
    canvas.add({fmt::format("{:>{}}{:<{}}{}", "from", figure_width, "    this window", width,
                            "    since the start"),
                Style::heading});
    for (size_t i = 0; i < edges.size(); i++) {
        const std::string edge = readable(Cell::real(edges[i]), Unit::duration);
        canvas.add({right_aligned(edge, figure_width) + window_bars[i] + lifetime_bars[i]});
    }
}

std::vector<CanvasLine> call_lines(const Snapshot &totals, const Timer &lifetime) {
    std::vector<CanvasLine> lines;
    if (!lifetime.slowest.empty())
        lines = {{}, {"Slowest since the start", Style::heading}};
    for (const LabelledCall &call : lifetime.slowest)
        lines.push_back({after_figure(readable_duration(call.ns), printable(call.label))});
    size_t open_count = 0;
    StackGroups stacks(totals.open);
    for (const OpenCall &call : totals.open) {
        const bool is_in_stage =
            !call.stage.empty() && call.path + '/' + call.stage == lifetime.path;
        if (call.path != lifetime.path && !is_in_stage)
            continue;
        if (open_count++ == 0)
            lines.insert(lines.end(), {{}, {"Open, oldest first", Style::heading}});
        lines.push_back({after_figure(readable_duration(call.age_ns), worded_open(call)),
                         call.stuck ? Style::bad : Style::plain});
        for (const Wording &detail : {worded_trace(call.trace_id), stacks.take_line(call.stack)}) {
            if (!detail.empty())
                lines.push_back({after_figure("", detail)});
        }
    }
    return lines;
}

} // namespace

void draw_detail(Canvas &canvas, const ServiceView &view, const std::string &path) {
    const auto row = std::ranges::find(view.table.rows, path, &Row::path);
    if (row != view.table.rows.end() && row->timer == no_index) {
        canvas.add({printable(path), Style::heading});
        canvas.add({"This row is a group, with no timer of its own. Choose a row below it."});
        return;
    }
    const Timer window = timer_in(view.window, path);
    const Timer lifetime = timer_in(view.totals, path);
    // A made-up snapshot with two rows, so that one table shows both sets of figures.
    Snapshot both;
    both.timers = {window, lifetime};
    both.timers[0].path = "this window";
    both.timers[1].path = "since the start";
    draw_figures(canvas, path, both);
    const std::vector<CanvasLine> calls =
        canvas.with_stacks_wrapped(call_lines(view.totals, lifetime));
    // The calls may take up to half of what is left.
    const size_t room = saturating_subtract(canvas.room(), 2);
    const size_t most_bins = room - std::min(calls.size(), room / 2);
    if (!lifetime.histogram.empty() && most_bins != 0)
        draw_histogram(canvas, window, lifetime, most_bins);
    for (const CanvasLine &line : calls)
        canvas.add(line);
}

} // namespace latmet::tool::top
