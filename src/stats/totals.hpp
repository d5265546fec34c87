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

    // `count` must not be 0.
    double mean_ns() const { return total_ns.to_double() / static_cast<double>(count); }
};

Totals add(const Totals &a, const Totals &b);

// The calls between two snapshots of one run. `window` is the difference of their histograms. The
// minimum and the maximum are estimated from it, unless they are new extremes of the whole run,
// which are known exactly.
Totals subtract(const Totals &later, const Totals &earlier, Histogram window);

// The nearest-rank percentile, which is never outside [min, max]. `totals.count` must not be 0.
uint64_t percentile(const Totals &totals, Histogram histogram, unsigned thousandths);

} // namespace latmet::stats
