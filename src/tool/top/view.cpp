#include "tool/top/view.hpp"

#include "tool/base/text.hpp"
#include "tool/top/screens.hpp"
#include "tool/view/slow_calls.hpp"

namespace latmet::tool::top {
namespace {

// The lines that are left for a list, after its line of headings.
size_t room_in(const Canvas &canvas) {
    return saturating_subtract(canvas.room(), 1);
}

std::vector<CanvasLine> breakdown_lines(const SlowCalls &calls, const SlowCall &call,
                                        int64_t now_ms) {
    std::vector<CanvasLine> lines = {
        {after_figure(readable_duration(call.ns), worded_call(call)), Style::heading},
        {after_figure("", "began " + worded_time(call.began_ms, now_ms))},
        {after_figure("", "on " + worded_thread(call.thread, call.thread_name))}};
    for (const BreakdownLine &line : calls.breakdown_of(call))
        lines.push_back({after_figure("", line.indented())});
    return lines;
}

std::string plain_text(const Canvas &canvas) {
    std::string text;
    for (const CanvasLine &line : canvas.lines)
        text += line.text.substr(0, line.text.find_last_not_of(' ') + 1) + '\n';
    return text;
}

} // namespace

Window latest_window() {
    return {"latest"};
}

View::View(Feed &feed, Arrangement arrangement, Window window)
    : feed_(feed), focus_{{}, std::move(window)}, arrangement_(std::move(arrangement)) {
    read();
    if (overview_.services.size() == 1) {
        service_cursor_.settle({overview_.services[0].service}, 1);
        open_chosen();
    }
}

void View::read() {
    // New figures from running daemons must not be called paused.
    is_paused_ = is_paused_ && feed_.is_replay();
    overview_ = {}; // free the old one first, or memory use would double
    overview_ = feed_.read(focus_);
}

void View::next_frame() {
    has_ended_ = !feed_.advance();
    read();
}

void View::draw_screen(Canvas &canvas) {
    canvas.height--; // keep the last line for the key hints
    if (screen() == Screen::alarms) {
        draw_text(canvas, alarm_lines(overview_));
    } else {
        draw_heading(canvas, overview_);
        draw_body(canvas);
    }
    canvas.lines.resize(canvas.height++);
    canvas.add(key_line(canvas.width));
}

void View::draw_body(Canvas &canvas) {
    if (screen() == Screen::help)
        return draw_text(canvas, help_lines());
    if (screen() == Screen::slow_call)
        return draw_text(canvas, breakdown_);
    if (screen() == Screen::services) {
        std::vector<std::string> names;
        for (const Summary &summary : overview_.services)
            names.push_back(summary.service);
        const Span span = service_cursor_.settle(names, room_in(canvas));
        if (!names.empty())
            draw_services(canvas, overview_.services, span);
        return;
    }
    if (!overview_.view)
        return;
    const ServiceView &view = *overview_.view;
    if (screen() == Screen::slow_calls)
        draw_slow_calls(canvas, view);
    else if (screen() == Screen::processes)
        draw_processes(canvas, view.processes,
                       text_cursor_.scroll(view.processes.size(), room_in(canvas)));
    else
        draw_rows(canvas, view);
}

void View::draw_text(Canvas &canvas, const std::vector<CanvasLine> &text) {
    const std::vector<CanvasLine> lines = canvas.with_stacks_wrapped(text);
    const Span span = text_cursor_.scroll(lines.size(), canvas.room());
    for (size_t i = span.first; i < span.end; i++)
        canvas.add(lines[i]);
}

void View::draw_rows(Canvas &canvas, const ServiceView &view) {
    const std::vector<Line> lines = arrange(view.table, arrangement_);
    std::vector<std::string> paths;
    paths.reserve(lines.size());
    for (const Line &line : lines)
        paths.emplace_back(view.table.rows[line.row].path);
    const Span span = row_cursor_.settle(
        paths, saturating_subtract(room_in(canvas), shows_marks(canvas, view) ? 1 : 0));
    if (screen() == Screen::timer)
        draw_detail(canvas, view, row_cursor_.key());
    else
        draw_timers(canvas, view, lines, arrangement_.sort, span);
    if (lines.empty() && !arrangement_.filters.empty())
        canvas.add_lines(wrapped(worded_no_match("timer", arrangement_.filters), canvas.width),
                         Style::plain);
}

void View::draw_slow_calls(Canvas &canvas, const ServiceView &view) {
    const SlowCalls calls(view.totals.slow_calls);
    const std::vector<const SlowCall *> listed = calls.outermost(arrangement_.filters);
    std::vector<std::string> keys;
    keys.reserve(listed.size());
    for (const SlowCall *call : listed)
        keys.push_back(key_of(*call));
    const Span span = call_cursor_.settle(keys, room_in(canvas));
    if (listed.empty() && !arrangement_.filters.empty())
        canvas.add_lines(wrapped(worded_no_match("slow call", arrangement_.filters), canvas.width),
                         Style::plain);
    else
        canvas.add(
            {listed.empty() ? "No slow calls." : "Slow calls, latest first", Style::heading});
    for (size_t i = span.first; i < span.end; i++) {
        const SlowCall &call = *listed[i];
        const std::string text =
            worded_time(call.began_ms, overview_.now_ms) + "  " + worded_call(call);
        canvas.add({after_figure(readable_duration(call.ns), text), Style::plain,
                    i == span.cursor ? canvas.width : 0});
        if (i == span.cursor)
            breakdown_ = breakdown_lines(calls, call, overview_.now_ms);
    }
}

std::string plain_frame(Feed &feed, const Arrangement &arrangement, const Window &window) {
    std::string tables;
    const auto add_table = [&](const ServiceView &view) {
        Canvas canvas;
        draw_plain_heading(canvas, view);
        const std::vector<Line> lines = arrange(view.table, arrangement);
        draw_timers(canvas, view, lines, arrangement.sort, {0, lines.size()});
        tables += plain_text(canvas) + '\n';
    };
    const Overview overview = feed.read({{}, window, add_table});
    Canvas canvas;
    if (overview.services.size() > 1) {
        draw_services(canvas, overview.services, {0, overview.services.size()});
        canvas.add({});
    }
    for (const Wording &notice : overview.notices)
        canvas.add({notice});
    return plain_text(canvas) + tables;
}

} // namespace latmet::tool::top
