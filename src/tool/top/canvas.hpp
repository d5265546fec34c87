// What top draws, before it is known whether a terminal or a pipe gets it.
#pragma once

#include "tool/table/write.hpp"

namespace latmet::tool::top {

struct CanvasLine {
    std::string text; // printable
    Style style = Style::plain;
    size_t highlighted_width = 0; // from the left edge
};

struct Canvas {
    // A pipe has no bounds.
    size_t width = SIZE_MAX;
    size_t height = SIZE_MAX;
    std::vector<CanvasLine> lines = {};

    size_t room() const { return height - lines.size(); }
    // What there is no room for is left out, and a long line loses its middle.
    void add(CanvasLine line);
    void add_lines(const std::string &text, Style style);
};

// The part of a list that is on the screen.
struct Span {
    size_t first = 0;
    size_t end = 0;
    size_t cursor = no_index;
};

// A table of finished texts, laid out as a report's is.
class Grid {
public:
    // The first heading is over the names.
    explicit Grid(std::vector<std::string> headings) : headings_(std::move(headings)) {}

    void add(std::string name, unsigned indent, std::vector<std::string> texts);
    // The headings and then the lines, with the columns that fit. Those that are `expendable` go
    // first, in that order.
    std::vector<CanvasLine> lines(size_t width, const std::vector<std::string> &expendable) const;

private:
    struct Entry {
        std::string name;
        unsigned indent;
        std::vector<std::string> texts;
    };

    std::vector<std::string> headings_;
    std::vector<Entry> entries_;
};

// "    1.25 ms  text"
std::string after_figure(const std::string &figure, const std::string &text);

} // namespace latmet::tool::top
