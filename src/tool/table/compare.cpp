#include "tool/table/compare.hpp"

#include "tool/model/arithmetic.hpp"

#include <unordered_map>

namespace latmet::tool {
namespace {

class Side {
public:
    explicit Side(const Snapshot &snapshot) : table(build_table(snapshot)) {
        for (const Row &row : table.rows)
            rows_.emplace(row.path, &row);
    }

    const Row *find(std::string_view path) const {
        const auto place = rows_.find(path);
        return place != rows_.end() ? place->second : nullptr;
    }

    const Table table;

private:
    std::unordered_map<std::string_view, const Row *> rows_;
};

Cell change_between(const Cell &before, const Cell &after) {
    return Cell::real(
        before.number == after.number ? 0 : (after.number - before.number) / before.number);
}

// A path that is a timer on one side and only an ancestor on the other has come or gone too.
const char *status_of(const Row *before, const Row *after) {
    const auto presence = [](const Row *row) {
        if (row == nullptr)
            return 0;
        return row->timer == no_index ? 1 : 2;
    };
    if (presence(before) == presence(after))
        return nullptr;
    return presence(before) < presence(after) ? "added" : "removed";
}

} // namespace

Table compare(const Snapshot &old_side, const Snapshot &new_side) {
    const Side before(old_side);
    const Side after(new_side);
    Table table = build_table(add({old_side, new_side}));
    table.counters = after.table.counters;
    table.columns = {{"status", Unit::word, false, {"added", "removed"}},
                     {"regression", Unit::change}};
    for (const Column &column : after.table.columns) {
        // More calls are no worse, only more.
        const bool is_volume = column.name == "count" || column.name == "rate";
        table.columns.push_back({"old_" + column.name, column.unit});
        table.columns.push_back({"new_" + column.name, column.unit});
        table.columns.push_back({column.name + "_change", is_volume ? Unit::growth : Unit::change});
    }
    const size_t latency_changes[] = {table.column("mean_change", {}),
                                      table.column("p50_change", {}),
                                      table.column("p99_change", {})};
    for (Row &row : table.rows) {
        const Row *old_row = before.find(row.path);
        const Row *new_row = after.find(row.path);
        row.cells.assign(2, Cell());
        row.cells[0].word = status_of(old_row, new_row);
        for (size_t i = 0; i < after.table.columns.size(); i++) {
            const Cell old_cell = old_row != nullptr ? old_row->cells[i] : Cell();
            const Cell new_cell = new_row != nullptr ? new_row->cells[i] : Cell();
            row.cells.insert(row.cells.end(),
                             {old_cell, new_cell, change_between(old_cell, new_cell)});
        }
        for (const size_t column : latency_changes)
            row.cells[1].number = std::fmax(row.cells[1].number, row.cells[column].number);
    }
    return table;
}

} // namespace latmet::tool
