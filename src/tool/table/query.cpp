#include "tool/table/query.hpp"

#include "tool/base/text.hpp"
#include "tool/table/formula.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace latmet::tool {
namespace {

struct SourceCell {
    size_t source;
    Cell cell;
};

// One row's cell in one column, for each source that has the row. Sources may have few rows in
// common, so the others take no room.
using SourceCells = std::vector<SourceCell>;

// The cells of the columns NAME_sum, _mean, _stddev, _cv, _min and _max. `zeros` is the number of
// further cells, which are all 0.
std::vector<Cell> statistics_of(std::vector<Cell> cells, size_t zeros) {
    if (cells.empty() && zeros == 0)
        return std::vector<Cell>(6);
    double sum = 0;
    stats::Sum exact_sum;
    bool is_exact = true;
    for (const Cell &cell : cells) {
        sum += cell.number;
        exact_sum += cell.exact.value_or(0);
        is_exact = is_exact && cell.exact;
    }
    const auto count = static_cast<double>(cells.size() + zeros);
    const double mean = sum / count;
    double spread = static_cast<double>(zeros) * mean * mean;
    for (const Cell &cell : cells)
        spread += (cell.number - mean) * (cell.number - mean);
    const double stddev = std::sqrt(spread / count);
    if (zeros != 0)
        cells.push_back(Cell::whole(0));
    const auto [least, most] = std::ranges::minmax_element(
        cells, [](const Cell &a, const Cell &b) { return a.number < b.number; });
    return {is_exact ? Cell::whole(exact_sum) : Cell::real(sum),
            Cell::real(mean),
            Cell::real(stddev),
            Cell::real(stddev / std::fabs(mean)),
            *least,
            *most};
}

class Answerer {
public:
    Answerer(const Query &query, const Snapshot &sum, const std::vector<Snapshot> &sources)
        : query_(query), sources_(sources), table_(build_table(sum)) {}

    Answer run() {
        const size_t first_added = table_.columns.size();
        // An --across is done as soon as its column exists, so that later formulas can use its
        // statistics.
        std::vector<std::string> waiting = query_.across;
        for (const std::string &definition : query_.derive) {
            std::erase_if(waiting, [&](const std::string &name) {
                const bool is_ready = is_final(name);
                if (is_ready)
                    add_across(name);
                return is_ready;
            });
            const Evaluation evaluation = derive(table_, definition);
            evaluation.show_warnings();
            const auto is_per_source = [&](size_t column) {
                return column < first_added || per_source_columns_.contains(column);
            };
            if (std::ranges::all_of(evaluation.columns_used, is_per_source))
                per_source_columns_.emplace(table_.columns.size() - 1, definition);
        }
        for (const std::string &name : waiting)
            add_across(name);
        const size_t first_source = table_.columns.size();
        if (query_.by_source)
            add_sources(query_.across.empty() ? "total" : query_.across.front());
        return {std::move(table_), first_added, first_source};
    }

private:
    // Whether the column exists, and no --derive is going to override it.
    bool is_final(const std::string &name) const {
        const auto defines_it = [&](const std::string &definition) {
            return derived_name(definition) == name;
        };
        return table_.find_column(name) &&
               (table_.is_name_taken(name) || std::ranges::none_of(query_.derive, defines_it));
    }

    // For each row of the sum's table.
    std::vector<SourceCells> cells_by_source(const std::string &name) const {
        std::unordered_map<std::string_view, size_t> rows;
        for (const Row &row : table_.rows)
            rows.emplace(row.path, rows.size());
        std::vector<SourceCells> result(table_.rows.size());
        for (size_t i = 0; i < sources_.size(); i++) {
            const Snapshot &source = sources_[i];
            if (source.sources > 1)
                warn(fmt::format("a merged snapshot of {} sources counts as one here",
                                 source.sources));
            Table own = build_table(source);
            for (const auto &derived : per_source_columns_)
                derive(own, derived.second);
            const std::optional<size_t> column = own.find_column(name);
            if (!column)
                throw Error("--across: a single source has no column {}", excerpt(name));
            for (const Row &row : own.rows) {
                if (const auto place = rows.find(row.path); place != rows.end())
                    result[place->second].push_back({i, row.cells[*column]});
            }
        }
        return result;
    }

    void add_across(const std::string &name) {
        const Unit unit = table_.columns[table_.column(name, "--across")].unit;
        const Unit average_unit = unit == Unit::count ? Unit::number : unit;
        const std::vector<SourceCells> by_source = cells_by_source(name);
        if (count_column_ == no_index)
            count_column_ = table_.add_column({"sources", Unit::count});
        const size_t first = table_.add_column({name + "_sum", unit});
        table_.add_column({name + "_mean", average_unit});
        table_.add_column({name + "_stddev", average_unit});
        table_.add_column({name + "_cv", Unit::number});
        table_.add_column({name + "_min", unit});
        table_.add_column({name + "_max", unit});
        for (size_t i = 0; i < table_.rows.size(); i++) {
            std::vector<Cell> values;
            for (const SourceCell &each : by_source[i]) {
                if (each.cell.has_number())
                    values.push_back(each.cell);
            }
            const size_t zeros = query_.absent_is_zero ? sources_.size() - values.size() : 0;
            std::vector<Cell> &row = table_.rows[i].cells;
            row[count_column_] = Cell::whole(by_source[i].size());
            size_t column = first;
            for (const Cell &statistic : statistics_of(std::move(values), zeros))
                row[column++] = statistic;
        }
    }

    void add_sources(const std::string &name) {
        const Unit unit = table_.columns[table_.column(name, "--across")].unit;
        const std::vector<SourceCells> by_source = cells_by_source(name);
        const size_t first = table_.columns.size();
        for (std::string &heading : source_headings())
            table_.columns.push_back({std::move(heading), unit});
        for (size_t i = 0; i < table_.rows.size(); i++) {
            std::vector<Cell> &row = table_.rows[i].cells;
            row.resize(table_.columns.size(), query_.absent_is_zero ? Cell::whole(0) : Cell());
            for (const SourceCell &each : by_source[i]) {
                if (each.cell.has_number())
                    row[first + each.source] = each.cell;
            }
        }
    }

    // Each source's title, with a number if another column has that name.
    std::vector<std::string> source_headings() const {
        std::vector<std::string> headings;
        std::unordered_set<std::string> taken;
        std::unordered_map<std::string, unsigned> repeats;
        for (const Snapshot &source : sources_) {
            const std::string title = source.source.title();
            std::string heading = title;
            while (table_.is_name_taken(heading) || !taken.insert(heading).second)
                heading = fmt::format("{}.{}", title, ++repeats[title]);
            headings.push_back(std::move(heading));
        }
        return headings;
    }

    const Query &query_;
    const std::vector<Snapshot> &sources_;
    Table table_;
    // The definitions of the derived columns that use no --across statistic, by index. Only these
    // can be computed for a single source.
    std::map<size_t, std::string> per_source_columns_;
    size_t count_column_ = no_index; // "sources"
};

} // namespace

Answer answer(const Query &query, const Snapshot &sum, const std::vector<Snapshot> &sources) {
    return Answerer(query, sum, sources).run();
}

} // namespace latmet::tool
