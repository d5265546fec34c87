// The state of an interactive top: the latest frame, and how the user has chosen to see it.
// keys.cpp changes the choices, and view.cpp draws the frame.
#pragma once

#include "tool/top/cursor.hpp"
#include "tool/top/feed.hpp"
#include "tool/top/terminal.hpp"

namespace latmet::tool::top {

// The window between the last two snapshots.
Window latest_window();

class View {
public:
    // Shows the feed's first frame. If there is only one service, it is opened at once.
    View(Feed &feed, Arrangement arrangement, Window window);

    void next_frame();
    bool wants_frames() const { return !is_paused_ && !has_ended_; }

    // Returns false if the key means quit.
    bool press(const Key &key);

    // Draws the current screen, scrolled to fit, with a line of key hints at the bottom.
    void draw_screen(Canvas &canvas);

private:
    enum class Screen { services, timers, timer, slow_calls, slow_call, processes, alarms, help };

    Screen screen() const { return screens_.back(); }
    void read();

    void command(const std::string &letter);
    void navigate(Key::Kind kind);
    void open(Screen wanted);
    void open_chosen();
    void go_back();
    void edit_filter(const Key &key);
    void move_sort(ptrdiff_t step);
    void move_window(ptrdiff_t step);
    void seek(int64_t by_ms);
    Cursor &cursor();

    void draw_body(Canvas &canvas);
    void draw_text(Canvas &canvas, const std::vector<CanvasLine> &text);
    void draw_rows(Canvas &canvas, const ServiceView &view);
    void draw_slow_calls(Canvas &canvas, const ServiceView &view);
    CanvasLine key_line(size_t width) const;
    std::vector<CanvasLine> help_lines() const;

    Feed &feed_;
    Focus focus_;
    Overview overview_;
    Arrangement arrangement_;
    std::vector<Screen> screens_ = {Screen::services}; // a stack, which Esc pops
    Cursor service_cursor_;
    Cursor row_cursor_;
    Cursor call_cursor_;
    Cursor text_cursor_;
    // The selected slow call's lines. They are kept because the call may drop out of the list while
    // it is open.
    std::vector<CanvasLine> breakdown_;
    std::string filter_; // as it was typed
    bool is_typing_ = false;
    bool is_paused_ = false;
    bool has_ended_ = false;
};

// One frame as plain text, for a pipe: the list of services if there are several, and then each
// service's timers.
std::string plain_frame(Feed &feed, const Arrangement &arrangement, const Window &window);

} // namespace latmet::tool::top
