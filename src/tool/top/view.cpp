#include "tool/top/view.hpp"

#include "format/utf8.hpp"
#include "tool/base/text.hpp"
#include "tool/top/detail.hpp"
#include "tool/top/overview.hpp"

#include <algorithm>

namespace latmet::tool::top {
namespace {

// Further than any table is long.
constexpr ptrdiff_t all_the_way = INT32_MAX;

// The letters that stand for keys which some terminals lack.
Key::Kind kind_of(const Key &key) {
    static constexpr std::pair<std::string_view, Key::Kind> letters[] = {
        {"k", Key::up}, {"j", Key::down}, {"<", Key::left}, {">", Key::right}, {"s", Key::right}};
    for (const auto &[letter, kind] : letters) {
        if (key.typed == letter)
            return kind;
    }
    return key.kind;
}

std::vector<std::string> filters_for(const std::string &typed) {
    if (typed.empty())
        return {};
    const bool is_glob = typed.find_first_of("*?[") != std::string::npos;
    return {is_glob ? typed : '*' + typed + '*'};
}

// As many as fit, from the first on.
std::string joined_within(const std::vector<std::string> &parts, size_t width) {
    std::string line;
    for (const std::string &part : parts) {
        if (line.empty() || width_of(line) + 2 + width_of(part) <= width)
            line += (line.empty() ? "" : "  ") + part;
    }
    return line;
}

} // namespace

View::View(Arrangement arrangement) : arrangement_(std::move(arrangement)) {
    frame_.table = build_table({});
    arrange(frame_.table, arrangement_);
}

void View::show(Frame frame) {
    frame_ = std::move(frame);
    if (frame_.is_new && frame_.is_window)
        trends_.add(frame_.table);
}

bool View::press(const Key &key) {
    if (key.kind == Key::hang_up)
        return false;
    if (typed_filter_)
        edit_filter(key);
    else if (key.typed == "q")
        return false;
    else if (key.typed == " " || key.typed == "p")
        is_paused_ = !is_paused_;
    else if (key.typed == "t")
        arrangement_.flat = !arrangement_.flat;
    else if (key.typed == "/" && !is_row_open_)
        typed_filter_ = "";
    else
        navigate(kind_of(key));
    return true;
}

void View::navigate(Key::Kind kind) {
    const auto page = static_cast<ptrdiff_t>(page_size_);
    switch (kind) {
    case Key::up:
        return move_cursor(-1);
    case Key::down:
        return move_cursor(1);
    case Key::page_up:
        return move_cursor(-page);
    case Key::page_down:
        return move_cursor(page);
    case Key::home:
        return move_cursor(-all_the_way);
    case Key::end:
        return move_cursor(all_the_way);
    case Key::left:
        return move_sort(-1);
    case Key::right:
        return move_sort(1);
    case Key::enter:
        move_cursor(0);
        is_row_open_ = !is_row_open_ && !cursor_path_.empty();
        return;
    case Key::escape:
        if (!is_row_open_)
            arrangement_.filters.clear();
        is_row_open_ = false;
        return;
    default:
        return;
    }
}

void View::edit_filter(const Key &key) {
    std::string &typed = *typed_filter_;
    if (key.kind == Key::text)
        typed += key.typed;
    else if (key.kind == Key::backspace && !typed.empty())
        typed.resize(format::cut(text_of(typed), typed.size() - 1).size);
    else if (key.kind == Key::escape)
        typed.clear();
    arrangement_.filters = filters_for(typed);
    if (key.kind == Key::enter || key.kind == Key::escape)
        typed_filter_.reset();
}

size_t View::cursor_in(const std::vector<Line> &lines) const {
    const auto line = std::find_if(lines.begin(), lines.end(), [&](const Line &each) {
        return frame_.table.rows[each.row].path == cursor_path_;
    });
    return line != lines.end() ? static_cast<size_t>(line - lines.begin()) : 0;
}

void View::move_cursor(ptrdiff_t step) {
    const std::vector<Line> lines = arrange(frame_.table, arrangement_);
    const ptrdiff_t place = std::min(static_cast<ptrdiff_t>(cursor_in(lines)) + step,
                                     static_cast<ptrdiff_t>(lines.size()) - 1);
    cursor_path_ = lines.empty()
                       ? ""
                       : frame_.table.rows[lines.begin()[std::max<ptrdiff_t>(place, 0)].row].path;
}

void View::move_sort(ptrdiff_t step) {
    const std::vector<std::string> &names = sortable_columns();
    const auto count = static_cast<ptrdiff_t>(names.size());
    const ptrdiff_t place =
        std::find(names.begin(), names.end(), arrangement_.sort) - names.begin();
    arrangement_.sort = names.begin()[(place + step + count) % count];
}

void View::draw_table(Canvas &canvas) {
    const std::vector<Line> lines = arrange(frame_.table, arrangement_);
    const size_t cursor = cursor_in(lines);
    std::vector<CanvasLine> drawn =
        table_lines(frame_, trends_, lines, arrangement_.sort, cursor, canvas.width);
    canvas.add(drawn[0]);
    page_size_ = std::max<size_t>(canvas.room(), 1);
    first_line_ = std::min<size_t>(first_line_, saturating_subtract(lines.size(), page_size_));
    first_line_ =
        std::clamp<size_t>(first_line_, saturating_subtract(cursor + 1, page_size_), cursor);
    for (size_t i = first_line_; i < lines.size(); i++)
        canvas.add(std::move(drawn[i + 1]));
}

CanvasLine View::key_line(size_t width) const {
    if (typed_filter_)
        return {shortened("Filter: " + printable(*typed_filter_) + "▏", width), Style::heading};
    std::vector<std::string> parts;
    if (!wants_frames())
        parts.emplace_back(has_ended_ ? "END OF RECORDING" : "PAUSED");
    parts.emplace_back("q quit");
    if (is_row_open_) {
        parts.insert(parts.end(), {"esc back", "↑↓ other rows"});
    } else {
        const bool is_filtered = !arrangement_.filters.empty();
        parts.insert(parts.end(),
                     {is_filtered ? "esc clear " + printable(arrangement_.filters[0]) : "/ filter",
                      "enter details", "←→ sort (" + arrangement_.sort + ")",
                      arrangement_.flat ? "t tree" : "t flat"});
    }
    if (!has_ended_)
        parts.emplace_back(is_paused_ ? "space resume" : "space pause");
    return {joined_within(parts, width), wants_frames() ? Style::faint : Style::heading};
}

void View::draw_screen(Canvas &canvas) {
    canvas.height--;
    draw_heading(canvas, frame_);
    if (is_row_open_)
        draw_detail(canvas, frame_, cursor_path_);
    else if (frame_.window.sources != 0)
        draw_table(canvas);
    canvas.lines.resize(canvas.height++);
    canvas.add(key_line(canvas.width));
}

std::string View::plain_frame() const {
    Canvas canvas;
    draw_heading(canvas, frame_);
    if (frame_.window.sources != 0) {
        const std::vector<Line> lines = arrange(frame_.table, arrangement_);
        for (CanvasLine &line :
             table_lines(frame_, trends_, lines, arrangement_.sort, no_index, canvas.width))
            canvas.add(std::move(line));
        canvas.add({});
    }
    std::string text;
    for (const CanvasLine &line : canvas.lines)
        text += line.text.substr(0, line.text.find_last_not_of(' ') + 1) + '\n';
    return text;
}

} // namespace latmet::tool::top
