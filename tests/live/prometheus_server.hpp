// Debian's Prometheus, scraping `latmet serve`.
#pragma once

#include "live/scene.hpp"

namespace test {

constexpr const char *shipped_files = SOURCE_ROOT "/contrib/prometheus";

enum class Histograms { classic, native };

// Its configuration and rules differ from those in `files` only in their target and their pace: it
// scrapes twice a second, and each minute of the rules lasts three seconds.
class Prometheus {
public:
    Prometheus(const Server &server, Histograms histograms,
               const std::string &files = shipped_files);

    // A line for each series, sorted: the values of its labels, and then its own. `time` is in
    // seconds since the Unix epoch.
    std::string query(const std::string &expression, const std::string &time = "") const;
    // The value of a query that gives exactly one series.
    double number(const std::string &expression, const std::string &time = "") const;
    void await(const std::string &expression, const std::string &answer) const;
    // A line for each exemplar, sorted: its row, its trace ID and its value.
    std::string exemplars(const std::string &expression) const;

private:
    Process process_;
    std::string address_;
};

} // namespace test
