// The latest frame as the user has chosen to see it.
#pragma once

#include "tool/top/feed.hpp"
#include "tool/top/terminal.hpp"
#include "tool/top/trends.hpp"

namespace latmet::tool::top {

class View {
public:
    // A sort column that does not exist is an Error.
    explicit View(Arrangement arrangement);

    void show(Frame frame);
    void note_the_end() { has_ended_ = true; }

    // Gives false to quit.
    bool press(const Key &key);
    bool wants_frames() const { return !is_paused_ && !has_ended_; }

    // With a cursor and a line of keys, scrolled to fit.
    void draw_screen(Canvas &canvas);
    std::string plain_frame() const;

private:
    void navigate(Key::Kind kind);
    void edit_filter(const Key &key);
    void move_cursor(ptrdiff_t step);
    void move_sort(ptrdiff_t step);
    size_t cursor_in(const std::vector<Line> &lines) const;

    void draw_table(Canvas &canvas);
    CanvasLine key_line(size_t width) const;

    Frame frame_;
    Trends trends_;
    Arrangement arrangement_;
    std::optional<std::string> typed_filter_; // while it is being typed
    std::string cursor_path_;                 // it follows its row; empty for the first
    size_t first_line_ = 0;
    size_t page_size_ = 1;
    bool is_row_open_ = false;
    bool is_paused_ = false;
    bool has_ended_ = false;
};

} // namespace latmet::tool::top
