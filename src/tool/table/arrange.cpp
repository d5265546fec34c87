#include "tool/table/arrange.hpp"

#include "tool/model/rules.hpp"

#include <algorithm>
#include <functional>

namespace latmet::tool {
namespace {

using Order = std::function<bool(size_t, size_t)>;

// A cell with no data goes last in both directions.
bool comes_before(const Cell &a, const Cell &b, bool reversed) {
    const auto key = [](const Cell &cell) {
        const stats::Sum exact = cell.exact.value_or(0);
        return std::tuple(cell.has_number() ? cell.number : -HUGE_VAL, exact.word[1], exact.word[0],
                          std::string_view(cell.word != nullptr ? cell.word : ""));
    };
    if (!a.has_data() || !b.has_data())
        return a.has_data();
    return reversed ? key(a) < key(b) : key(a) > key(b);
}

// In a tree, a row with no data borrows the first-ranked cell of the chosen rows below it. The loop
// runs backwards so that children pass their cells up before their parent's own cell, if any,
// replaces them.
Order order_by_column(const Table &table, size_t column, const Arrangement &arrangement,
                      const std::vector<bool> &chosen) {
    static const Cell no_data;
    const bool reversed = arrangement.reversed;
    std::vector<const Cell *> keys(table.rows.size(), &no_data);
    for (size_t i = keys.size(); i-- > 0;) {
        const Row &row = table.rows[i];
        if (chosen[i] && row.cells[column].has_data())
            keys[i] = &row.cells[column];
        if (!arrangement.flat && row.parent != no_index &&
            comes_before(*keys[i], *keys[row.parent], reversed))
            keys[row.parent] = keys[i];
    }
    return [keys = std::move(keys), reversed](size_t a, size_t b) {
        return comes_before(*keys[a], *keys[b], reversed);
    };
}

Order order_of(const Table &table, const Arrangement &arrangement,
               const std::vector<bool> &chosen) {
    const auto order_by = [&](auto Row::*member) {
        return [&rows = table.rows, member, reversed = arrangement.reversed](size_t a, size_t b) {
            return rows[reversed ? b : a].*member < rows[reversed ? a : b].*member;
        };
    };
    if (arrangement.sort == "path")
        return order_by(&Row::path);
    if (arrangement.sort == "first-seen")
        return order_by(&Row::first_seen);
    return order_by_column(table, table.column(arrangement.sort, "--sort", {"path", "first-seen"}),
                           arrangement, chosen);
}

std::vector<bool> chosen_rows(const Table &table, const Arrangement &arrangement) {
    std::vector<bool> chosen(table.rows.size());
    std::vector<bool> has_chosen_below(table.rows.size());
    for (size_t i = table.rows.size(); i-- > 0;) {
        const Row &row = table.rows[i];
        const bool is_redundant = arrangement.flat && row.timer == no_index && has_chosen_below[i];
        const bool is_too_deep = arrangement.depth != 0 && row.depth >= arrangement.depth;
        chosen[i] = !is_redundant && !is_too_deep && passes(arrangement.filters, row.path);
        if (row.parent != no_index && (chosen[i] || has_chosen_below[i]))
            has_chosen_below[row.parent] = true;
    }
    return chosen;
}

} // namespace

std::vector<Line> arrange(const Table &table, const Arrangement &arrangement) {
    const std::vector<bool> chosen = chosen_rows(table, arrangement);
    const Order order = order_of(table, arrangement, chosen);

    // Each row goes under its nearest chosen ancestor, or else under `top`, an imaginary root.
    const size_t top = table.rows.size();
    std::vector<size_t> above(top, top);
    std::vector<std::vector<size_t>> below(top + 1);
    for (size_t i = 0; i < top; i++) {
        const size_t parent = table.rows[i].parent;
        if (!arrangement.flat && parent != no_index)
            above[i] = chosen[parent] ? parent : above[parent];
        if (chosen[i])
            below[above[i]].push_back(i);
    }

    // Walk that tree depth first.
    std::vector<Line> lines;
    std::vector<Line> stack;
    const auto push_children = [&](size_t row, unsigned indent, size_t prefix_size) {
        std::ranges::stable_sort(below[row], std::ref(order));
        for (auto child = below[row].rbegin(); child != below[row].rend(); ++child)
            stack.push_back({*child, indent, table.rows[*child].path.substr(prefix_size)});
    };
    push_children(top, 0, 0);
    while (!stack.empty()) {
        const Line line = lines.emplace_back(stack.back());
        stack.pop_back();
        push_children(line.row, line.indent + 1, table.rows[line.row].path.size() + 1);
    }
    return lines;
}

bool passes(const std::vector<std::string> &filters, std::string_view path) {
    return filters.empty() ||
           std::ranges::any_of(filters, [&](const auto &glob) { return matches_row(glob, path); });
}

} // namespace latmet::tool
