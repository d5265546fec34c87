#include "tool/table/noise.hpp"

#include <cmath>
#include <iterator>

namespace latmet::tool {
namespace {

// The 97.5th percentile of Student's t. In the table, degrees of freedom are rounded down, which
// widens the interval.
double critical_t(double freedom) {
    static constexpr double table[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365,
                                       2.306,  2.262, 2.228, 2.201, 2.179, 2.160, 2.145};
    const auto whole = static_cast<size_t>(std::fmax(1, freedom + 1e-9));
    if (whole <= std::size(table))
        return table[whole - 1];
    // Past the table, this series in 1 / freedom is within 0.001.
    return 1.96 + (2.372 + 2.823 / freedom) / freedom;
}

double mean_logarithm(const std::vector<double> &values) {
    double sum = 0;
    for (const double value : values)
        sum += std::log(value);
    return sum / static_cast<double>(values.size());
}

// The logarithms of one side's values.
struct Sample {
    double mean;
    double freedom;
    double variance_of_mean = 0;

    explicit Sample(const std::vector<double> &values)
        : mean(mean_logarithm(values)), freedom(static_cast<double>(values.size() - 1)) {
        for (const double value : values)
            variance_of_mean += std::pow(std::log(value) - mean, 2) / freedom / (freedom + 1);
    }

    // This side's term in the Welch-Satterthwaite formula for the degrees of freedom.
    double weight() const { return variance_of_mean * variance_of_mean / freedom; }
};

} // namespace

double geometric_mean(const std::vector<double> &values) {
    return std::exp(mean_logarithm(values));
}

std::optional<Interval> change_interval(const std::vector<double> &before,
                                        const std::vector<double> &after) {
    if (before.size() < 2 || after.size() < 2)
        return {};
    const Sample a(before);
    const Sample b(after);
    const double variance = a.variance_of_mean + b.variance_of_mean;
    // If the runs are all equal, any variance or difference is only rounding, and counts as 0.
    const double margin =
        variance > 1e-24
            ? critical_t(variance * variance / (a.weight() + b.weight())) * std::sqrt(variance)
            : 0;
    const double difference = std::fabs(b.mean - a.mean) > 1e-12 ? b.mean - a.mean : 0;
    return Interval{std::expm1(difference - margin), std::expm1(difference + margin)};
}

} // namespace latmet::tool
