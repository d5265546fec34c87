#include "tool/table/write.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

namespace latmet::tool {
namespace {

void put_number(format::Output &out, const Cell &cell) {
    if (cell.exact)
        out << format::Whole{*cell.exact};
    else
        out << text_of(fmt::format("{}", cell.number));
}

// A spreadsheet evaluates a cell that begins like a formula, even in quotes. A leading ' stops
// that.
void put_csv_text(format::Output &out, std::string_view text) {
    std::string safe = printable(text);
    const size_t first = safe.find_first_not_of(' ');
    if (first != std::string::npos && safe.find_first_of("=+-@", first) == first)
        safe.insert(safe.begin(), '\'');
    const Text quote = safe.find_first_of("\",;") != std::string::npos ? "\"" : "";
    out << quote;
    for (const char byte : safe)
        out.repeat(byte, byte == '"' ? 2 : 1);
    out << quote;
}

} // namespace

std::string table_as_csv(const Table &table, const Layout &layout) {
    StringOutput out;
    out << text_of(table.path_heading);
    for (const size_t column : layout.columns)
        put_csv_text(out << ',', table.columns[column].name);
    out << '\n';
    for (const Line &line : layout.lines) {
        const Row &row = table.rows[line.row];
        put_csv_text(out, row.path);
        for (const size_t column : layout.columns) {
            const Cell &cell = row.cells[column];
            out << ',';
            if (cell.word != nullptr)
                put_csv_text(out, cell.word);
            else if (cell.has_number())
                put_number(out, cell);
        }
        out << '\n';
    }
    return out.take();
}

std::string table_as_json(const Table &table, const Layout &layout) {
    StringOutput out;
    out << "{\"rows\":[";
    for (const Line &line : layout.lines) {
        const Row &row = table.rows[line.row];
        out << (&line == layout.lines.data() ? "\n" : ",\n") << '{'
            << format::JsonString{text_of(table.path_heading)} << ':'
            << format::JsonString{text_of(row.path)};
        for (const size_t column : layout.columns) {
            const Cell &cell = row.cells[column];
            out << ',' << format::JsonString{text_of(table.columns[column].name)} << ':';
            if (cell.word != nullptr)
                out << format::JsonString{cell.word};
            else if (cell.has_number())
                put_number(out, cell);
            else
                out << "null";
        }
        out << '}';
    }
    out << "\n]}\n";
    return out.take();
}

} // namespace latmet::tool
