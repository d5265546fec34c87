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
    // What there is no room for is left out.
    void add(CanvasLine line);
    void add_lines(const std::string &text, Style style);
};

// The table's heading and then its lines, with the columns that fit side by side.
std::vector<CanvasLine> first_block(const Table &table, const Layout &layout, size_t width);

} // namespace latmet::tool::top
