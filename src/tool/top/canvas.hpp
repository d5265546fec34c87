// The lines that top draws. They are the same for a terminal and for a pipe.
#pragma once

#include "tool/table/write.hpp"
#include "tool/view/wording.hpp"

namespace latmet::tool::top {

struct CanvasLine {
    Wording text;
    Style style = Style::plain;
    size_t highlighted_width = 0; // this many columns from the left are in reverse video
};

struct Canvas {
    // The defaults are for a pipe, which has no bounds.
    size_t width = SIZE_MAX;
    size_t height = SIZE_MAX;
    std::vector<CanvasLine> lines = {};

    size_t room() const { return height - lines.size(); }
    // A line is dropped if the canvas is full, and loses its middle if it is too wide.
    void add(CanvasLine line);
    // Gives each stack in `text` as many lines as it needs at this width.
    std::vector<CanvasLine> with_stacks_wrapped(const std::vector<CanvasLine> &text) const;
    void add_lines(const std::string &text, Style style);
};

// The items of a list that are on the screen, from `first` up to `end`, and the selected one.
struct Span {
    size_t first = 0;
    size_t end = 0;
    size_t cursor = no_index;
};

// A table of ready-made texts, laid out like a report's table.
class Grid {
public:
    // The first heading is over the names.
    explicit Grid(std::vector<std::string> headings) : headings_(std::move(headings)) {}

    void add(std::string name, unsigned indent, std::vector<std::string> texts) {
        entries_.push_back({std::move(name), indent, std::move(texts)});
    }
    // A line of headings and a line for each entry, with as many columns as fit. Columns whose
    // headings are in `expendable` are dropped first, in that order.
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

constexpr size_t figure_width = 9;

// A right-aligned figure and then the text: "  1.25 ms  text".
inline std::string after_figure(const std::string &figure, const std::string &text) {
    return right_aligned(figure, figure_width) + "  " + text;
}

} // namespace latmet::tool::top
