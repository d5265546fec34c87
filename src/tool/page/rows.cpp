#include "tool/page/rows.hpp"

#include "tool/page/json.hpp"
#include "tool/table/write.hpp"

#include <algorithm>

namespace latmet::tool::page {
namespace {

constexpr size_t lines_on_a_page = 200;
constexpr size_t most_boxes = 400;
// As a fraction of the chart's width. The page would not draw a box this narrow.
constexpr double narrowest_box = 0.004;

// How many levels of the tree are expanded by default: as many as fit on one page.
size_t usual_levels(const std::vector<Line> &lines) {
    std::map<unsigned, size_t> counts;
    for (const Line &line : lines)
        counts[line.indent]++;
    size_t shown = 0;
    for (const auto &[indent, count] : counts) {
        if ((shown += count) > lines_on_a_page)
            return indent;
    }
    return counts.size();
}

bool is_rough(const Row &row) {
    return std::ranges::any_of(row.cells, &Cell::is_rough);
}

struct FoldedLine {
    const Line *line;
    size_t below; // the number of lines under it, at any depth
    bool is_folded;
};

std::vector<FoldedLine> fold(const Table &table, const std::vector<Line> &lines,
                             const Choices &choices) {
    const size_t levels = usual_levels(lines);
    std::vector<FoldedLine> shown;
    for (auto line = lines.begin(); line != lines.end();) {
        const auto next_sibling = std::find_if(
            line + 1, lines.end(), [&](const Line &other) { return other.indent <= line->indent; });
        const std::string_view path = table.rows[line->row].path;
        const auto below = static_cast<size_t>(next_sibling - line - 1);
        const bool is_folded =
            below != 0 && (choices.fold.contains(path) ||
                           (line->indent + 1 >= levels && !choices.unfold.contains(path)));
        shown.push_back({&*line, below, is_folded});
        line = is_folded ? next_sibling : line + 1;
    }
    return shown;
}

// A row in the icicle chart. Its children can outweigh its own total, since spans overlap and a
// scope that is still open has no total yet.
struct Box {
    double total = 0;
    double inner = 0; // the sum of its children's weights
    size_t children = 0;

    double weight() const { return std::max(total, inner); }
};

// A box for each row, and a last one for the root, which holds the top-level rows.
std::vector<Box> boxes_of(const Table &table) {
    const size_t total = table.column("total");
    std::vector<Box> boxes(table.rows.size() + 1);
    for (size_t i = table.rows.size(); i-- > 0;) {
        boxes[i].total = table.rows[i].cells[total].number;
        Box &parent = boxes[std::min(table.rows[i].parent, table.rows.size())];
        parent.inner += boxes[i].weight();
        parent.children += boxes[i].weight() > 0 ? 1 : 0;
    }
    return boxes;
}

// The row that is zoomed into, its ancestors, and the widest of the rows inside it.
std::vector<size_t> rows_in_chart(const Table &table, const std::vector<Box> &boxes,
                                  std::string_view zoom) {
    const auto zoomed = std::ranges::find(table.rows, zoom, &Row::path);
    const auto outermost = static_cast<size_t>(zoomed - table.rows.begin());
    const bool is_zoomed = zoomed != table.rows.end();
    std::vector<size_t> rows;
    for (size_t i = is_zoomed ? outermost + 1 : 0;
         i < table.rows.size() && !(is_zoomed && table.rows[i].depth <= zoomed->depth); i++) {
        if (boxes[i].weight() > narrowest_box * boxes[outermost].weight())
            rows.push_back(i);
    }
    // No row outweighs its parent, so cutting off the lightest never leaves a row without its
    // parent.
    std::ranges::stable_sort(rows, std::greater(), [&](size_t row) { return boxes[row].weight(); });
    rows.resize(std::min(rows.size(), most_boxes));
    for (size_t i = outermost; i < table.rows.size(); i = table.rows[i].parent)
        rows.push_back(i);
    std::ranges::sort(rows);
    return rows;
}

} // namespace

Rows::Rows(const ServiceView &view) : view_(view), table_(view.table) {
    include_columns(columns_, table_, view.is_window ? "count,rate" : "count");
    if (any_above(table_, "errors", 0))
        include_columns(columns_, table_, "errors,error_ratio");
    include_columns(columns_, table_, "total,self,percent,mean,p50,p90,p99,p999,max");
    if (view.has_rough_rows)
        include_columns(columns_, table_, "percentile_error");
    include_columns(columns_, table_, "slow_count,open");
}

std::string Rows::columns_json() const {
    return json_array(columns_, [&](size_t column) { return json(table_.columns[column].name); });
}

std::string Rows::cells_json(const Row &row) const {
    return json_array(columns_, [&](size_t column) { return json(row.cells[column].number); });
}

std::string Rows::texts_json(const Row &row) const {
    return json_array(columns_, [&](size_t column) {
        return json(readable(row.cells[column], table_.columns[column].unit));
    });
}

std::string Rows::all_json() const {
    return json_array(table_.rows, [&](const Row &row) {
        return fmt::format(
            R"({{"path":{},"depth":{},"is_timed":{},"stuck":{},"is_rough":{},"cells":{},)"
            R"("texts":{}}})",
            json(row.path), row.depth, row.timer != no_index, view_.stuck_paths.contains(row.path),
            is_rough(row), cells_json(row), texts_json(row));
    });
}

std::string Rows::listing_json(const Choices &choices) const {
    const bool can_sort =
        choices.sort == "path" || std::ranges::any_of(columns_, [&](size_t column) {
            return table_.columns[column].name == choices.sort;
        });
    std::vector<Line> lines = arrange(table_, {can_sort ? choices.sort : "total", choices.flat, 0,
                                               filters_for(choices.filter), choices.reversed});
    std::erase_if(lines, [&](const Line &line) {
        return choices.flat && table_.rows[line.row].timer == no_index;
    });
    const std::vector<FoldedLine> shown = fold(table_, lines, choices);
    const size_t most = choices.most_of("timers", lines_on_a_page);
    const size_t from = choices.from < shown.size() && most == lines_on_a_page ? choices.from : 0;
    const auto is_stuck = [&](const Line &line) {
        return view_.stuck_paths.contains(table_.rows[line.row].path);
    };
    const auto line_json = [&](const FoldedLine &each) {
        const Line &line = *each.line;
        const Row &row = table_.rows[line.row];
        return fmt::format(
            R"({{"path":{},"label":{},"indent":{},"below":{},"folded":{},"stuck":{},)"
            R"("is_rough":{},"cells":{},"texts":{}}})",
            json(row.path), json(line.label), line.indent, each.below, each.is_folded,
            std::any_of(&line, &line + 1 + (each.is_folded ? each.below : 0), is_stuck),
            is_rough(row), cells_json(row), texts_json(row));
    };
    return fmt::format(R"({{"from":{},"count":{},"items":{}}})", from, shown.size(),
                       json_array(std::span(shown).subspan(from), line_json, most));
}

std::string Rows::boxes_json(const Choices *choices) const {
    const std::vector<Box> boxes = boxes_of(table_);
    const size_t root = table_.rows.size();
    std::vector<size_t> rows;
    if (choices != nullptr)
        rows = rows_in_chart(table_, boxes, choices->zoom);
    for (size_t i = 0; choices == nullptr && i < root; i++) {
        if (boxes[i].weight() > 0)
            rows.push_back(i);
    }
    rows.insert(rows.begin(), root);
    const size_t self = table_.column("self");
    return json_array(rows, [&](size_t i) {
        const Row *row = i != root ? &table_.rows[i] : nullptr;
        return fmt::format(
            R"({{"name":{},"level":{},"total":{},"self":{},"inner":{},"children":{}}})",
            json(row != nullptr ? row->name : ""), row != nullptr ? row->depth + 1 : 0,
            json(boxes[i].total), json(row != nullptr ? std::fmax(row->cells[self].number, 0) : 0),
            json(boxes[i].inner), boxes[i].children);
    });
}

} // namespace latmet::tool::page
