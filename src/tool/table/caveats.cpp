#include "tool/table/caveats.hpp"

#include "format/report.hpp"
#include "tool/base/text.hpp"

namespace latmet::tool {

std::vector<std::string> percentile_caveats(const Table &table, const std::vector<Line> &lines) {
    std::vector<size_t> columns;
    for (const char *name : {"percentile_error", "old_percentile_error", "new_percentile_error"}) {
        if (const std::optional<size_t> column = table.find_own_column(name))
            columns.push_back(*column);
    }
    format::RoughRows kinds[2];
    for (const Line &line : lines) {
        const Row &row = table.rows[line.row];
        double error = 0;
        for (const size_t column : columns)
            error = std::fmax(error, row.cells[column].number);
        kinds[error < stats::unknown_percentile_error ? 0 : 1].add(text_of(row.path), error);
    }
    std::vector<std::string> caveats;
    for (const format::RoughRows &rows : kinds) {
        if (rows.count != 0)
            caveats.push_back(written(rows));
    }
    return caveats;
}

} // namespace latmet::tool
