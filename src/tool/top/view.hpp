// The latest frame as the user has chosen to see it. keys.cpp changes the choices, and view.cpp
// draws them.
#pragma once

#include "tool/top/cursor.hpp"
#include "tool/top/feed.hpp"
#include "tool/top/terminal.hpp"

namespace latmet::tool::top {

// Between the last two snapshots.
Window latest_window();

class View {
public:
    // At the feed's first frame, in its service if it has only one.
    View(Feed &feed, Arrangement arrangement, Window window);

    void next_frame();
    bool wants_frames() const { return !is_paused_ && !has_ended_; }

    // Gives false to quit.
    bool press(const Key &key);

    // With a cursor and a line of keys, scrolled to fit.
    void draw_screen(Canvas &canvas);

private:
    // Each is opened from the one before it in `screens_`.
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
    void draw_text(Canvas &canvas, const std::vector<CanvasLine> &lines);
    void draw_rows(Canvas &canvas, const ServiceView &view);
    void draw_slow_calls(Canvas &canvas, const ServiceView &view);
    CanvasLine key_line(size_t width) const;
    std::vector<CanvasLine> help_lines() const;

    Feed &feed_;
    Focus focus_;
    Overview overview_;
    Arrangement arrangement_;
    std::vector<Screen> screens_ = {Screen::services};
    Cursor service_cursor_;
    Cursor row_cursor_;
    Cursor call_cursor_;
    Cursor text_cursor_;
    std::vector<CanvasLine> story_; // of the open slow call, which may have left the list since
    std::string filter_;            // as it was typed
    bool is_typing_ = false;
    bool is_paused_ = false;
    bool has_ended_ = false;
};

// With no terminal: the services, if there are several, and then the timers of each.
std::string plain_frame(Feed &feed, const Arrangement &arrangement, const Window &window);

} // namespace latmet::tool::top
