#include "tool/top/canvas.hpp"

#include <sstream>

namespace latmet::tool::top {
namespace {

std::vector<std::string> lines_of(const std::string &text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        lines.push_back(line);
    return lines;
}

} // namespace

void Canvas::add(CanvasLine line) {
    if (room() != 0)
        lines.push_back(std::move(line));
}

void Canvas::add_lines(const std::string &text, Style style) {
    for (std::string &line : lines_of(text))
        add({std::move(line), style});
}

std::vector<std::string> first_block(const Table &table, const Layout &layout, size_t width) {
    std::vector<std::string> lines = lines_of(table_as_text(table, layout, {width, false}));
    lines.resize(1 + layout.lines.size());
    return lines;
}

} // namespace latmet::tool::top
