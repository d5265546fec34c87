#include "stats/totals.hpp"

namespace latmet::stats {
namespace {

// The sum of squared distances from the mean.
double spread_of(const Totals &totals) {
    return totals.stddev_ns * totals.stddev_ns * static_cast<double>(totals.count);
}

// What the distance between two sets' means adds to the spread of their union.
double spread_between(const Totals &a, const Totals &b) {
    // The means are compared as integer cross products. As doubles, two close means would cancel.
    const Wide<3> left = multiply(a.total_ns, Wide<1>(b.count));
    const Wide<3> right = multiply(b.total_ns, Wide<1>(a.count));
    const double gap = (left - right).to_double() + (right - left).to_double();
    const auto a_count = static_cast<double>(a.count);
    const auto b_count = static_cast<double>(b.count);
    return gap * gap / (a_count * b_count * (a_count + b_count));
}

double stddev_of(double spread, uint64_t count) {
    return spread > 0 ? __builtin_sqrt(spread / static_cast<double>(count)) : 0;
}

uint64_t within_extremes(const Totals &totals, uint64_t ns) {
    return lesser(greater(ns, totals.min_ns), totals.max_ns);
}

// Measured from the histogram's own mean, so that calls in one bucket have a spread of 0.
double spread_of(Histogram histogram) {
    double count = 0;
    double mean = 0;
    double spread = 0;
    for (const Bucket &bucket : histogram) {
        const auto weight = static_cast<double>(bucket.count);
        const double distance = static_cast<double>(middle_of(bucket.lowest_ns)) - mean;
        spread += distance * distance * weight * count / (count + weight);
        count += weight;
        mean += distance * weight / count;
    }
    return spread;
}

uint64_t whole_mean(const Totals &totals) {
    if (totals.total_ns.fits_one_word())
        return totals.total_ns.word[0] / totals.count;
    const double mean = totals.mean_ns();
    return mean < 0x1p64 ? static_cast<uint64_t>(mean) : UINT64_MAX;
}

} // namespace

Totals add(const Totals &a, const Totals &b) {
    if (a.count == 0 || b.count == 0)
        return a.count == 0 ? b : a;
    Totals sum = a;
    sum.count = saturating_add(a.count, b.count);
    sum.total_ns += b.total_ns;
    sum.self_ns += b.self_ns;
    sum.min_ns = lesser(a.min_ns, b.min_ns);
    sum.max_ns = greater(a.max_ns, b.max_ns);
    sum.stddev_ns = stddev_of(spread_of(a) + spread_of(b) + spread_between(a, b), sum.count);
    sum.slow_count = saturating_add(a.slow_count, b.slow_count);
    sum.slow_ns += b.slow_ns;
    return sum;
}

Totals subtract(const Totals &later, const Totals &earlier, Histogram window) {
    if (later.count <= earlier.count)
        return {};
    if (earlier.count == 0)
        return later;
    Totals rest;
    rest.count = later.count - earlier.count;
    rest.total_ns = later.total_ns - earlier.total_ns;
    rest.self_ns = later.self_ns - earlier.self_ns;
    rest.slow_count = saturating_subtract(later.slow_count, earlier.slow_count);
    rest.slow_ns = later.slow_ns - earlier.slow_ns;

    const uint64_t mean = whole_mean(rest);
    rest.min_ns = rest.max_ns = mean;
    if (rest.count == 1)
        return rest;
    if (later.min_ns < earlier.min_ns)
        rest.min_ns = later.min_ns;
    else if (!window.empty())
        rest.min_ns = lesser(mean, within_extremes(later, middle_of(window[0].lowest_ns)));
    if (later.max_ns > earlier.max_ns)
        rest.max_ns = later.max_ns;
    else if (!window.empty())
        rest.max_ns =
            greater(mean, within_extremes(later, middle_of(window[window.size - 1].lowest_ns)));
    const double spread = spread_of(later) - spread_of(earlier) - spread_between(earlier, rest);
    // If the lifetime's spread is far larger than the window's, the difference above is only
    // rounding error. The window's histogram then gives a better estimate.
    const double rounding = 1e-14 * spread_of(later);
    rest.stddev_ns =
        stddev_of(spread > rounding ? spread : lesser(spread_of(window), rounding), rest.count);
    return rest;
}

uint64_t percentile(const Totals &totals, Histogram histogram, unsigned thousandths) {
    const uint64_t count = count_of(histogram);
    const uint64_t rank = rank_of(count, thousandths);
    // The first and the last call are known exactly.
    if (count == totals.count && (rank == 1 || rank == count))
        return rank == count ? totals.max_ns : totals.min_ns;
    uint64_t seen = 0;
    for (const Bucket &bucket : histogram) {
        seen = saturating_add(seen, bucket.count);
        if (seen >= rank)
            return within_extremes(totals, middle_of(bucket.lowest_ns));
    }
    // Only a shortage of memory leaves calls with no histogram.
    return within_extremes(totals, whole_mean(totals));
}

} // namespace latmet::stats
