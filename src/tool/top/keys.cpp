// Handles top's keys, and writes the line of hints and the help screen.
#include "format/utf8.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"
#include "tool/top/screens.hpp"
#include "tool/top/view.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool::top {
namespace {

// Further than any table is long.
constexpr ptrdiff_t all_the_way = INT32_MAX / 2;
constexpr int64_t minute_ms = 60000;

// Some letters stand in for arrow keys, which not every terminal has.
Key::Kind kind_of(const Key &key) {
    static constexpr std::pair<std::string_view, Key::Kind> letters[] = {
        {"k", Key::up}, {"j", Key::down}, {"<", Key::left}, {">", Key::right}, {"s", Key::right}};
    for (const auto &[letter, kind] : letters) {
        if (key.typed == letter)
            return kind;
    }
    return key.kind;
}

// The name that is `step` places from `name`, wrapping round at the ends. A name that is not in the
// list counts as one past the last.
const std::string &neighbour(const std::vector<std::string> &names, const std::string &name,
                             ptrdiff_t step) {
    const auto count = static_cast<ptrdiff_t>(names.size());
    const ptrdiff_t place = std::ranges::find(names, name) - names.begin();
    return names.begin()[(place + step + count) % count];
}

// Joins the parts in order, skipping any that would make the line too wide.
std::string joined_within(const std::vector<std::string> &parts, size_t width) {
    std::string line;
    for (const std::string &part : parts) {
        if (line.empty() || width_of(line) + 2 + width_of(part) <= width)
            line = joined({line, part}, "  ");
    }
    return line;
}

} // namespace

bool View::press(const Key &key) {
    if (key.kind == Key::hang_up || (key.typed == "q" && !is_typing_))
        return false;
    if (is_typing_)
        edit_filter(key);
    else if (kind_of(key) == Key::text)
        command(key.typed);
    else
        navigate(kind_of(key));
    return true;
}

void View::command(const std::string &letter) {
    static const std::map<std::string, int64_t> seeks = {{",", -1},
                                                         {".", 1},
                                                         {"[", -minute_ms},
                                                         {"]", minute_ms},
                                                         {"{", -60 * minute_ms},
                                                         {"}", 60 * minute_ms}};
    if (letter == " " || letter == "p") {
        is_paused_ = !is_paused_;
    } else if (letter == "t") {
        arrangement_.flat = !arrangement_.flat;
    } else if (letter == "w" || letter == "W") {
        move_window(letter == "w" ? 1 : -1);
    } else if (letter == "?" || letter == "h") {
        open(Screen::help);
    } else if (letter == "a") {
        open(Screen::alarms);
    } else if (letter == "c" || letter == "P") {
        if (screen() == Screen::services)
            open_chosen();
        if (!focus_.service.empty())
            open(letter == "c" ? Screen::slow_calls : Screen::processes);
    } else if (letter == "/" && (screen() == Screen::timers || screen() == Screen::slow_calls)) {
        is_typing_ = true;
        filter_.clear();
    } else if (seeks.contains(letter) && feed_.is_replay()) {
        seek(seeks.at(letter));
    }
}

void View::navigate(Key::Kind kind) {
    switch (kind) {
    case Key::up:
    case Key::down:
        return cursor().move(kind == Key::up ? -1 : 1);
    case Key::page_up:
    case Key::page_down:
        return cursor().move(0, kind == Key::page_up ? -1 : 1);
    case Key::home:
    case Key::end:
        return cursor().move(kind == Key::home ? -all_the_way : all_the_way);
    case Key::left:
    case Key::right:
        return move_sort(kind == Key::left ? -1 : 1);
    case Key::enter:
        return open_chosen();
    case Key::escape:
    case Key::backspace:
        return go_back();
    default:
        return;
    }
}

Cursor &View::cursor() {
    if (screen() == Screen::services)
        return service_cursor_;
    if (screen() == Screen::timers || screen() == Screen::timer)
        return row_cursor_;
    return screen() == Screen::slow_calls ? call_cursor_ : text_cursor_;
}

// Opens a screen on top of the stack. If that screen is already showing this closes it, and if it
// is further down the stack this returns to it.
void View::open(Screen wanted) {
    const auto place = std::ranges::find(screens_, wanted);
    if (place == screens_.end())
        screens_.push_back(wanted);
    else
        screens_.erase(wanted == screen() ? place : place + 1, screens_.end());
    text_cursor_ = {};
    const bool was_listing = std::exchange(focus_.lists_any_process, screen() == Screen::processes);
    const bool has_processes = overview_.view && !overview_.view->processes.empty();
    if (focus_.lists_any_process && !was_listing && !has_processes)
        read();
}

// Opens the selected item of a list. On any other screen, Enter goes back.
void View::open_chosen() {
    const Screen from = screen();
    if (from != Screen::services && from != Screen::timers && from != Screen::slow_calls)
        return go_back();
    if (cursor().key().empty())
        return;
    cursor().move(0); // from now on the cursor follows this item
    if (from != Screen::services)
        return open(from == Screen::timers ? Screen::timer : Screen::slow_call);
    focus_.service = service_cursor_.key();
    row_cursor_ = call_cursor_ = {};
    open(Screen::timers);
    read();
}

void View::go_back() {
    if (screen() == Screen::timers && !arrangement_.filters.empty()) {
        arrangement_.filters.clear();
        filter_.clear();
        return;
    }
    if (screen() != Screen::services)
        open(screen());
    if (screen() == Screen::services) {
        focus_.service.clear();
        overview_.view.reset();
    }
}

void View::edit_filter(const Key &key) {
    if (key.kind == Key::text)
        filter_ += key.typed;
    else if (key.kind == Key::backspace && !filter_.empty())
        filter_.resize(format::cut(text_of(filter_), filter_.size() - 1).size);
    else if (key.kind == Key::escape)
        filter_.clear();
    arrangement_.filters = filters_for(filter_);
    is_typing_ = key.kind != Key::enter && key.kind != Key::escape;
}

void View::move_sort(ptrdiff_t step) {
    if (screen() != Screen::timers || !overview_.view)
        return;
    arrangement_.sort = neighbour(sortable_columns(*overview_.view), arrangement_.sort, step);
    row_cursor_ = {}; // show the top of the new order
}

void View::move_window(ptrdiff_t step) {
    std::vector<std::string> names = offered_windows();
    names.insert(names.begin(), latest_window().name);
    const std::string &name = neighbour(names, focus_.window.name, step);
    focus_.window = name == names[0] ? latest_window() : Window::parse(name, {});
    read();
}

void View::seek(int64_t by_ms) {
    feed_.seek(by_ms);
    has_ended_ = has_ended_ && by_ms > 0;
    is_paused_ = true;
    read();
}

CanvasLine View::key_line(size_t width) const {
    if (is_typing_)
        return {"Filter: " + printable(filter_) + "▏", Style::heading};
    std::vector<std::string> parts = {has_ended_   ? "END OF RECORDING"
                                      : is_paused_ ? "PAUSED"
                                                   : "",
                                      "? help", "q quit"};
    const std::string filter =
        arrangement_.filters.empty() ? "" : printable(arrangement_.filters[0]);
    const std::string window = fmt::format("w window ({})", printable(focus_.window.name));
    if (screen() == Screen::services)
        parts.insert(parts.end(), {"enter open", window, "a alarms"});
    else if (screen() == Screen::timers)
        parts.insert(parts.end(),
                     {filter.empty() ? "esc services" : "esc clear " + filter, window,
                      "enter details", "c slow calls", "P processes", "/ filter", "←→ sort"});
    else if (screen() == Screen::slow_calls)
        parts.insert(parts.end(), {"esc back", "enter open", joined({"/ filter", filter}, " ")});
    else
        parts.insert(parts.end(), {"esc back", screen() == Screen::timer ? "↑↓ other rows" : ""});
    return {joined_within(parts, width), wants_frames() ? Style::faint : Style::heading};
}

std::vector<CanvasLine> View::help_lines() const {
    std::vector<std::pair<const char *, const char *>> keys = {
        {"↑ ↓ k j", "choose a line; also page up, page down, home and end"},
        {"enter", "open a service, a row or a slow call"},
        {"esc", "go back, or clear the filter"},
        {"a", "every alarm: culprits, their waits and their victims"},
        {"c", "the service's slow calls"},
        {"P", "the service's processes"},
        {"w W", "a longer or a shorter window"},
        {"← → < > s", "sort by the previous or the next column"},
        {"/", "filter by part of a path, or by a glob"},
        {"t", "the tree, or whole paths"},
        {"space p", "pause or resume"},
        {"? h", "this help"},
        {"q", "quit"}};
    if (feed_.is_replay())
        keys.insert(keys.end() - 2, {", . [ ] { }", "back or on by a frame, a minute or an hour"});
    std::vector<CanvasLine> lines;
    lines.reserve(keys.size());
    for (const auto &[key, meaning] : keys)
        lines.push_back({fmt::format("{:<13}{}", key, meaning)});
    return lines;
}

} // namespace latmet::tool::top
