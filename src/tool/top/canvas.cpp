#include "tool/top/canvas.hpp"

#include <sstream>

namespace latmet::tool::top {

void Canvas::add(CanvasLine line) {
    if (room() != 0)
        lines.push_back(std::move(line));
}

void Canvas::add_lines(const std::string &text, Style style) {
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        add({line, style});
}

std::vector<CanvasLine> first_block(const Table &table, const Layout &layout, size_t width) {
    Canvas block{width, 1 + layout.lines.size()};
    block.add_lines(table_as_text(table, layout, {width, false}), Style::plain);
    return std::move(block.lines);
}

} // namespace latmet::tool::top
