#include "tool/table/table.hpp"

#include "settings/words.hpp"
#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

#include <algorithm>

namespace latmet::tool {

std::optional<size_t> Table::find_column(std::string_view name) const {
    for (size_t i = columns.size(); i-- > 0;) {
        if (columns[i].name == name)
            return i;
    }
    return {};
}

std::optional<size_t> Table::find_builtin_column(std::string_view name) const {
    for (size_t i = 0; i < columns.size(); i++) {
        if (columns[i].name == name)
            return i;
    }
    return {};
}

size_t Table::column(std::string_view name, std::string_view context,
                     std::vector<std::string> other_words) const {
    if (const std::optional<size_t> index = find_column(name))
        return *index;
    for (const Column &known : columns)
        other_words.push_back(known.name);
    throw Error("{}: there is no column {}; the nearest is {}", context, excerpt(name),
                excerpt(nearest(name, other_words)));
}

double Table::number(const Row &row, std::string_view name) const {
    const std::optional<size_t> index = find_builtin_column(name);
    return index ? row.cells[*index].number : NAN;
}

size_t Table::add_column(const Column &column) {
    if (is_name_taken(column.name))
        throw Error("there is already a column {}", excerpt(column.name));
    columns.push_back(column);
    for (Row &row : rows)
        row.cells.emplace_back();
    return columns.size() - 1;
}

bool Table::is_name_taken(std::string_view name) const {
    const std::optional<size_t> index = find_column(name);
    return name == path_heading || (index && !columns[*index].is_overridable);
}

std::vector<size_t> columns_named(const Table &table, std::string_view list) {
    std::vector<size_t> columns;
    for (size_t start = 0; start < list.size();) {
        const size_t end = std::min(list.find(',', start), list.size());
        const std::string_view name =
            view_of(settings::trim(text_of(list).first(end).after(start)));
        // "path" is no column, and is always shown.
        if (!name.empty() && name != "path")
            columns.push_back(table.column(
                name, fmt::format("--columns {}: position {}", excerpt(list),
                                  1 + width_of(list.substr(0, list.find(name, start))))));
        start = end + 1;
    }
    return columns;
}

void include_column(std::vector<size_t> &columns, size_t column) {
    if (std::ranges::find(columns, column) == columns.end())
        columns.push_back(column);
}

void include_columns(std::vector<size_t> &columns, const Table &table, std::string_view list) {
    for (const size_t column : columns_named(table, list))
        include_column(columns, column);
}

bool any_above(const Table &table, std::string_view column, double bound) {
    const std::optional<size_t> index = table.find_builtin_column(column);
    return index && std::ranges::any_of(table.rows, [&](const Row &row) {
               return row.cells[*index].number > bound;
           });
}

} // namespace latmet::tool
