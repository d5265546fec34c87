// Shows a canvas on the full screen, and reads keys. Only terminal.cpp includes curses, whose
// macros take over many common names.
#pragma once

#include "tool/top/canvas.hpp"

#include <cstdio>
#include <memory>

struct screen;

namespace latmet::tool::top {

struct Key {
    enum Kind {
        none, // time ran out, or the window changed size
        text,
        up,
        down,
        left,
        right,
        page_up,
        page_down,
        home,
        end,
        enter,
        escape,
        backspace,
        hang_up // a signal to stop, or the terminal has gone
    };

    Kind kind = none;
    std::string typed = {}; // one character of UTF-8
};

// The destructor restores the terminal's state.
class Terminal {
public:
    // Returns null if standard output is not a terminal, or is one that cannot move its cursor.
    static std::unique_ptr<Terminal> open();

    Terminal(FILE *keyboard, screen *curses);
    Terminal(const Terminal &) = delete;
    Terminal &operator=(const Terminal &) = delete;
    ~Terminal();

    Canvas blank_canvas() const;
    void show(const Canvas &canvas);
    Key read_key(uint64_t timeout_ns);

private:
    FILE *keyboard_;
    screen *curses_;
};

} // namespace latmet::tool::top
