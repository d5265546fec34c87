// Draws what concerns whole services: their alarms, and the lists of services and of processes.
#include "tool/top/screens.hpp"

#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/view/report_text.hpp"

#include <algorithm>

namespace latmet::tool::top {
namespace {

// The columns kept to the right of the figures for a note, such as what is stuck.
constexpr size_t room_for_notes = 30;
constexpr size_t least_figures_width = 44;
constexpr size_t widest_row = 20;

// An alarm or a notice.
struct Entry {
    std::string service; // empty for the service in view
    std::vector<CanvasLine> lines;
};

Entry entry_for(const Alarm &alarm, const std::string &service) {
    Entry entry{service, {{alarm.title(service), alarm.is_current ? Style::bad : Style::heading}}};
    for (const Wording &line : alarm.lines)
        entry.lines.push_back({"  " + line});
    return entry;
}

std::vector<Entry> entries_of(const Overview &overview) {
    std::vector<Entry> entries;
    for (const auto &[summary, alarm] : overview.alarms()) {
        const bool is_in_view = overview.view && summary == &overview.view->summary;
        entries.push_back(entry_for(*alarm, is_in_view ? "" : summary->service));
    }
    for (const Wording &notice : overview.all_notices())
        entries.push_back({{}, {{notice, Style::heading}}});
    return entries;
}

// Uses at most a third of the screen, however much is wrong. One line is kept for "and N more".
void draw_alarms(Canvas &canvas, const std::vector<Entry> &entries) {
    size_t room = std::max<size_t>(canvas.height / 3, 2);
    auto entry = entries.begin();
    for (; entry != entries.end(); ++entry) {
        const size_t own_room = room - (entry + 1 != entries.end() ? 1 : 0);
        if (entry != entries.begin() && entry->lines.size() > own_room)
            break;
        for (size_t i = 0; i < std::min(entry->lines.size(), own_room); i++, room--)
            canvas.add(entry->lines[i]);
    }
    if (entry == entries.end())
        return;
    const std::string more = fmt::format("and {} more (press a)", entries.end() - entry);
    std::set<std::string> others;
    for (; entry != entries.end(); ++entry)
        others.insert(printable(entry->service));
    const std::string names = joined({others.begin(), others.end()}, ", ");
    canvas.add({joined({more, names}, ", also in "), Style::bad});
}

void draw_window(Canvas &canvas, const ServiceView &view) {
    std::string text = report_heading(view.window, view.is_window, {canvas.width, false});
    text.pop_back();
    for (const std::string &remark : view.remarks) {
        const size_t used = width_of(text.substr(text.rfind('\n') + 1));
        text += (used + 2 + remark.size() <= canvas.width ? "; " : "\n") + remark;
    }
    canvas.add_lines(text, Style::heading);
}

// A line of the list of services or of processes.
struct FigureLine {
    std::string name;
    std::string state;
    const Figures *figures;
    std::string own_figure; // the last column: a service's processes, or a process's uptime
    Wording note;
};

void draw_figure_lines(Canvas &canvas, const std::string &name_heading,
                       const std::string &own_heading, const std::vector<FigureLine> &lines,
                       size_t cursor) {
    const auto any = [&](auto test) { return std::ranges::any_of(lines, test); };
    const bool any_failed = any([](auto &line) { return line.figures->error_ratio.number > 0; });
    std::vector<std::string> headings = {name_heading, "  state", "main row", "   rate",
                                         "     p99",   " window", own_heading};
    if (any_failed)
        headings.insert(headings.begin() + 5, "error_ratio");
    Grid grid(headings);
    for (const FigureLine &line : lines) {
        const Figures &figures = *line.figures;
        std::vector<std::string> texts = {
            line.state.empty() ? "-" : line.state,
            shortened(printable(figures.row), widest_row),
            readable(figures.rate, Unit::number),
            readable(figures.p99, Unit::duration),
            figures.window_ns != 0 ? readable_duration(figures.window_ns) : "-",
            line.own_figure};
        if (any_failed)
            texts.insert(texts.begin() + 4, figures.error_ratio_text());
        grid.add(line.name, 0, std::move(texts));
    }
    size_t width = canvas.width;
    if (any([](auto &line) { return !line.note.empty(); }) && width > least_figures_width)
        width = std::max(width - room_for_notes, least_figures_width);
    std::vector<CanvasLine> drawn = grid.lines(width, {own_heading, " window", "main row"});
    const size_t figures_width = width_of(drawn[0].text);
    canvas.add(drawn[0]);
    for (size_t i = 0; i < lines.size(); i++) {
        const std::string &state = lines[i].state;
        const bool is_well = lines[i].figures->stuck.empty() && (state == "live" || state.empty());
        const std::string note = shortened(unmarked(lines[i].note),
                                           saturating_subtract(canvas.width, figures_width + 2));
        const Style unwell = state == "exited" ? Style::faint : Style::bad;
        canvas.add({joined({drawn[i + 1].text, note}, "  "), is_well ? Style::plain : unwell,
                    i == cursor ? figures_width : 0});
    }
}

} // namespace

void draw_heading(Canvas &canvas, const Overview &overview) {
    if (overview.view)
        draw_window(canvas, *overview.view);
    else
        canvas.add({fmt::format("{} at {}", counted(overview.services.size(), "service"),
                                worded_time(overview.time_ms, 0)),
                    Style::heading});
    draw_alarms(canvas, entries_of(overview));
    canvas.add({});
}

void draw_plain_heading(Canvas &canvas, const ServiceView &view) {
    draw_window(canvas, view);
    for (const Alarm &alarm : view.summary.alarms) {
        for (const CanvasLine &line : canvas.with_stacks_wrapped(entry_for(alarm, {}).lines))
            canvas.add(line);
    }
    for (const Wording &notice : view.notices)
        canvas.add({notice});
    canvas.add({});
}

std::vector<CanvasLine> alarm_lines(const Overview &overview) {
    std::vector<CanvasLine> lines;
    for (const Entry &entry : entries_of(overview))
        lines.insert(lines.end(), entry.lines.begin(), entry.lines.end());
    if (lines.empty())
        lines.push_back({"Nothing is wrong."});
    return lines;
}

void draw_services(Canvas &canvas, const std::vector<Summary> &services, Span span) {
    std::vector<FigureLine> lines;
    for (size_t i = span.first; i < span.end; i++) {
        const Summary &each = services[i];
        lines.push_back(
            {each.service, each.state, &each.figures, std::to_string(each.processes),
             joined({each.figures.stuck, each.since, each.since.empty() ? each.lately : ""},
                    "; ")});
    }
    draw_figure_lines(canvas, "service", "processes", lines, span.cursor - span.first);
}

void draw_processes(Canvas &canvas, const std::vector<ProcessSummary> &processes, Span span) {
    std::vector<FigureLine> lines;
    for (size_t i = span.first; i < span.end; i++) {
        const ProcessSummary &each = processes[i];
        lines.push_back({std::to_string(each.pid), each.state, &each.figures,
                         readable_duration(each.uptime_ns),
                         joined({each.figures.stuck, each.since}, "; ")});
    }
    draw_figure_lines(canvas, "pid", "  uptime", lines, no_index);
}

} // namespace latmet::tool::top
