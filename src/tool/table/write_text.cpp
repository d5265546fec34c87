#include "tool/table/write.hpp"

#include "format/numbers.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <span>

namespace latmet::tool {
namespace {

constexpr size_t gap = 2;
// Columns are dropped to keep the first width for names. Below the second, the table is split.
constexpr size_t roomy_name_width = 24;
constexpr size_t least_name_width = 12;
// Smaller changes are not coloured, since they are within the noise of most measurements.
constexpr double notable_change = 0.05;

std::string readable_number(double number) {
    const double size = std::fabs(number);
    if (size < 1e15 && (size >= 100 || number == std::floor(number)))
        return fmt::format("{:.0f}", number);
    return fmt::format("{:.3g}", number);
}

Style style_of(const Cell &cell, Unit unit) {
    if (!cell.has_data())
        return Style::faint;
    if (cell.word != nullptr && cell.word == std::string_view("slower"))
        return Style::bad;
    if (unit != Unit::change || std::fabs(cell.number) < notable_change)
        return Style::plain;
    return cell.number > 0 ? Style::bad : Style::good;
}

// A column as it is shown: the heading first, then a text for each line.
struct TextColumn {
    size_t column = 0;
    std::vector<std::string> texts;
    std::vector<Style> styles;
    size_t width = 0;

    void add(std::string text, Style style) {
        width = std::max(width, width_of(text));
        texts.push_back(std::move(text));
        styles.push_back(style);
    }
};

TextColumn text_column_of(const Table &table, const Layout &layout, size_t column,
                          size_t widest_heading) {
    TextColumn shown;
    shown.column = column;
    const Unit unit = table.columns[column].unit;
    shown.add(shortened(printable(table.columns[column].name), widest_heading), Style::heading);
    for (const Line &line : layout.lines) {
        const Cell &cell = table.rows[line.row].cells[column];
        shown.add(readable(cell, unit), style_of(cell, unit));
    }
    return shown;
}

TextColumn names_of(const Table &table, const Layout &layout, size_t most_width) {
    TextColumn shown;
    shown.add(table.path_heading, Style::heading);
    for (const Line &line : layout.lines) {
        const size_t indent = std::min(size_t{2} * line.indent, most_width / 2);
        shown.add(std::string(indent, ' ') + shortened(printable(line.label), most_width - indent),
                  Style::plain);
    }
    return shown;
}

size_t width_of_all(const std::vector<TextColumn> &columns) {
    size_t width = 0;
    for (const TextColumn &shown : columns)
        width += gap + shown.width;
    return width;
}

void put_block(std::string &out, const TextColumn &names, std::span<const TextColumn> columns,
               const Screen &screen) {
    for (size_t i = 0; i < names.texts.size(); i++) {
        out += screen.styled(names.texts[i], names.styles[i]);
        size_t padding = names.width - width_of(names.texts[i]);
        for (const TextColumn &shown : columns) {
            padding += gap + shown.width - width_of(shown.texts[i]);
            if (shown.texts[i].empty())
                continue;
            out.append(padding, ' ') += screen.styled(shown.texts[i], shown.styles[i]);
            padding = 0;
        }
        out += '\n';
    }
}

} // namespace

std::string readable(const Cell &cell, Unit unit) {
    if (unit == Unit::word)
        return cell.word != nullptr ? printable(cell.word) : "";
    if (!cell.has_number())
        return "-";
    switch (unit) {
    case Unit::duration:
        return std::string(cell.is_rough ? "~" : "") + (cell.number < 0 ? "-" : "") +
               written(format::Readable{std::fabs(cell.number)});
    case Unit::ratio:
        return fmt::format("{:.1f}%", 100 * cell.number);
    case Unit::percent:
        return fmt::format("{:.1f}%", cell.number);
    case Unit::growth:
    case Unit::change:
        return cell.number == 0 ? "0%" : fmt::format("{:+.1f}%", 100 * cell.number);
    default:
        return cell.exact ? written(format::Whole{*cell.exact}) : readable_number(cell.number);
    }
}

std::string readable_duration(uint64_t ns) {
    return readable(Cell::whole(ns), Unit::duration);
}

std::string right_aligned(const std::string &text, size_t width) {
    return std::string(saturating_subtract(width, width_of(text)), ' ') + text;
}

std::string table_as_text(const Table &table, const Layout &layout, const Screen &screen) {
    std::vector<TextColumn> columns;
    for (const size_t column : layout.columns)
        columns.push_back(text_column_of(table, layout, column, screen.width / 2));
    const size_t wanted_width = std::min(names_of(table, layout, SIZE_MAX).width, roomy_name_width);
    for (const size_t column : layout.expendable) {
        if (wanted_width + width_of_all(columns) > screen.width)
            std::erase_if(columns, [&](const TextColumn &shown) { return shown.column == column; });
    }
    const size_t room = screen.width - std::min(screen.width, width_of_all(columns));
    const bool fits_one_block = room >= std::min(wanted_width, least_name_width);
    const TextColumn names = names_of(table, layout, fits_one_block ? room : screen.width * 2 / 5);

    std::string out;
    auto begin = columns.begin();
    do {
        auto end = begin;
        for (size_t used = names.width; end != columns.end(); ++end) {
            used += gap + end->width;
            if (used > screen.width && end != begin)
                break;
        }
        out += out.empty() ? "" : "\n";
        put_block(out, names, {begin, end}, screen);
        begin = end;
    } while (begin != columns.end());
    return out;
}

} // namespace latmet::tool
