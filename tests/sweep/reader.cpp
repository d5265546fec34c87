#include "reader.hpp"

namespace sweep {

Scrape::Scrape(Output from) : output(std::move(from)) {
    for (const std::string &line : split(output.text, '\n')) {
        const size_t space = line.rfind(' ');
        if (line[0] != '#' && space != std::string::npos)
            series[line.substr(0, space)] = strtod(line.c_str() + space, nullptr);
    }
}

uint64_t Scrape::sum(const std::string &name, const std::string &label) const {
    double total = 0;
    for (const auto &[key, value] : series)
        total += key.starts_with(name + '{') && contains(key, label) ? value : 0;
    return static_cast<uint64_t>(total);
}

bool Scrape::is_counter(const std::string &series) {
    const std::string name = series.substr(0, series.find('{'));
    return name.ends_with("_total") || name.ends_with("_count") || name.ends_with("_sum") ||
           name.ends_with("_bucket");
}

Report::Report(Output from) : output(std::move(from)) {
    for (const std::string &line : split(output.text, '\n')) {
        const Words cells = split(line, ',');
        if (cells.size() > 1 && cells[0] == "call") {
            calls = std::stoull(cells[1]);
            rate = cells.size() > 2 ? std::stod(cells[2]) : 0;
        }
    }
}

std::string epoch_in(const Output &merged) {
    const std::string key = R"("run":")";
    const size_t at = merged.text.find(key);
    if (at == std::string::npos)
        return {};
    const size_t first = at + key.size();
    return merged.text.substr(first, merged.text.find('"', first) - first);
}

} // namespace sweep
