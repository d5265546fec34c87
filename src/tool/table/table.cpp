#include "tool/table/table.hpp"

#include "tool/base/error.hpp"
#include "tool/base/text.hpp"

namespace latmet::tool {

std::optional<size_t> Table::find_column(std::string_view name) const {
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

size_t Table::add_column(const Column &column) {
    if (is_name_taken(column.name))
        throw Error("there is already a column {}", excerpt(column.name));
    columns.push_back(column);
    for (Row &row : rows)
        row.cells.emplace_back();
    return columns.size() - 1;
}

bool Table::is_name_taken(std::string_view name) const {
    return name == path_heading || find_column(name);
}

} // namespace latmet::tool
