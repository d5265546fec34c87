#include "tool/top/trends.hpp"

#include <algorithm>

namespace latmet::tool::top {

void Trends::add(const Table &window) {
    for (auto &row : rows_) {
        row.second.pop_front();
        row.second.push_back(NAN);
    }
    const size_t p99 = window.column("p99", {});
    for (const Row &row : window.rows) {
        if (row.cells[p99].has_number())
            rows_.try_emplace(std::string(row.path), longest, NAN).first->second.back() =
                row.cells[p99].number;
    }
    std::erase_if(rows_, [](const auto &row) {
        return std::all_of(row.second.begin(), row.second.end(),
                           [](double value) { return std::isnan(value); });
    });
}

std::string Trends::sparkline(std::string_view path, size_t width) const {
    static constexpr const char *bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    const auto row = rows_.find(path);
    const size_t count = row != rows_.end() ? std::min(width, longest) : 0;
    std::string line(width - count, ' ');
    double highest = 1;
    for (size_t i = longest - count; i < longest; i++)
        highest = std::fmax(highest, row->second[i]);
    for (size_t i = longest - count; i < longest; i++) {
        const double level = row->second[i] / highest * static_cast<double>(std::size(bars) - 1);
        line += std::isnan(level) ? " " : bars[std::lround(level)];
    }
    return line;
}

} // namespace latmet::tool::top
