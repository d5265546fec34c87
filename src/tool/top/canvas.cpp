#include "tool/top/canvas.hpp"

#include "tool/base/text.hpp"

#include <sstream>

namespace latmet::tool::top {

void Canvas::add(CanvasLine line) {
    line.text = shortened(unmarked(line.text), width);
    if (room() != 0)
        lines.push_back(std::move(line));
}

std::vector<CanvasLine> Canvas::with_stacks_wrapped(const std::vector<CanvasLine> &text) const {
    std::vector<CanvasLine> result;
    for (CanvasLine line : text) {
        for (std::string &part : terminal_lines(line.text, width)) {
            line.text = std::move(part);
            result.push_back(line);
        }
    }
    return result;
}

void Canvas::add_lines(const std::string &text, Style style) {
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        add({line, style});
}

std::vector<CanvasLine> Grid::lines(size_t width,
                                    const std::vector<std::string> &expendable) const {
    Table table;
    Layout layout;
    table.path_heading = headings_[0];
    for (size_t i = 1; i < headings_.size(); i++) {
        layout.columns.push_back(table.columns.size());
        table.columns.push_back({headings_[i], Unit::word});
    }
    for (const std::string &heading : expendable) {
        if (const std::optional<size_t> column = table.find_column(heading))
            layout.expendable.push_back(*column);
    }
    for (const Entry &entry : entries_) {
        layout.lines.push_back({table.rows.size(), entry.indent, entry.name});
        Row &row = table.rows.emplace_back();
        for (const std::string &text : entry.texts)
            row.cells.emplace_back().word = text.c_str();
    }
    Canvas block{width, 1 + entries_.size()};
    block.add_lines(table_as_text(table, layout, {width, false}), Style::plain);
    block.lines[0].style = Style::heading;
    return std::move(block.lines);
}

} // namespace latmet::tool::top
