// What the command says of a service.
#pragma once

#include "stage.hpp"

#include <map>

namespace sweep {

// From `latmet export --format prometheus`.
struct Scrape {
    Output output;
    std::map<std::string, double> series;

    explicit Scrape(Output from);
    // Of the series of this name that have this text among their labels.
    uint64_t sum(const std::string &name, const std::string &label = "") const;
    uint64_t calls() const { return sum("latmet_duration_seconds_count", "timer=\"call\""); }
    uint64_t failures() const { return sum("latmet_failures_total"); }
    uint64_t processes(const std::string &state) const { return sum("latmet_processes", state); }
    static bool is_counter(const std::string &series);
};

// From `latmet report --format csv --columns count,rate`.
struct Report {
    Output output;
    uint64_t calls = 0;
    double rate = 0;

    explicit Report(Output from);
    bool warns() const { return !output.errors.empty(); }
};

// From `latmet merge`, whose snapshot has the epoch's identity as that of its run.
std::string epoch_in(const Output &merged);

} // namespace sweep
