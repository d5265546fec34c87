#pragma once

#include "stats/histogram.hpp"
#include "stats/wide.hpp"

namespace latmet::stats {

// A row's finished calls, as a snapshot holds them. With no calls, min, max and stddev mean
// nothing.
struct Totals {
    uint64_t count = 0;
    Sum total_ns;
    Sum self_ns;
    uint64_t min_ns = 0;
    uint64_t max_ns = 0;
    double stddev_ns = 0;
    uint64_t slow_count = 0;
    Sum slow_ns;

    // Needs a call.
    double mean_ns() const { return total_ns.to_double() / static_cast<double>(count); }
};

Totals add(const Totals &a, const Totals &b);

// The calls between two snapshots of one run. `window` is the difference of their histograms: it
// gives the minimum and the maximum, unless a new lifetime extreme tells them exactly.
Totals subtract(const Totals &later, const Totals &earlier, Histogram window);

// Nearest-rank, and never outside [min, max]. Needs a call.
uint64_t percentile(const Totals &totals, Histogram histogram, unsigned thousandths);

} // namespace latmet::stats
