#include "tool/table/noise.hpp"

#include <cmath>
#include <numbers>

namespace latmet::tool {
namespace {

// Student's t distribution. Its degrees of freedom are 1 or more, and need not be whole.
class Student {
public:
    explicit Student(double freedom)
        : freedom_(freedom), peak_(std::exp(log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2)) /
                                   std::sqrt(freedom * std::numbers::pi)) {}

    // The probability of a value above `t`, which must not be negative. This is an incomplete beta
    // function, which has one series for the middle of the distribution and one for its tail.
    double tail(double t) const {
        const double x = t * t / (freedom_ + t * t);
        const bool is_near_middle = t * t < std::fmin(freedom_, 25);
        return is_near_middle ? 0.5 - t * density(t) * series(1.5, x)
                              : t * density(t) * series(freedom_ / 2 + 1, 1 - x) / freedom_;
    }

    // Newton's method, from the first terms of the percentile's series in 1 / freedom.
    double percentile_97_5() const {
        double t = 1.96 + (2.372 + 2.823 / freedom_) / freedom_;
        double step = 1;
        while (std::fabs(step) > 1e-6) {
            step = (tail(t) - 0.025) / density(t);
            t += step;
        }
        return t;
    }

private:
    static double log_gamma(double x) {
        int sign = 0;
        return lgamma_r(x, &sign);
    }

    double density(double t) const {
        return peak_ * std::pow(1 + t * t / freedom_, -(freedom_ + 1) / 2);
    }

    // The hypergeometric series 2F1((freedom + 1) / 2, 1; c; x), whose terms are all positive.
    double series(double c, double x) const {
        double sum = 1;
        double term = 1;
        for (int n = 0; term > 1e-15 * sum; n++) {
            term *= ((freedom_ + 1) / 2 + n) / (c + n) * x;
            sum += term;
        }
        return sum;
    }

    double freedom_;
    double peak_; // the density at 0
};

double mean_logarithm(const std::vector<double> &values) {
    double sum = 0;
    for (const double value : values)
        sum += std::log(value);
    return sum / static_cast<double>(values.size());
}

// The logarithms of one side's values.
struct Sample {
    double size;
    double mean;
    double squares = 0; // the sum of the squared distances from the mean

    explicit Sample(const std::vector<double> &values)
        : size(static_cast<double>(values.size())), mean(mean_logarithm(values)) {
        for (const double value : values)
            squares += std::pow(std::log(value) - mean, 2);
    }

    double variance_of_mean() const { return squares / (size - 1) / size; }
    // This side's term in the Welch-Satterthwaite formula for the degrees of freedom.
    double weight() const { return std::pow(variance_of_mean(), 2) / (size - 1); }
};

// If the runs are all equal, a variance or a difference below these is only rounding.
constexpr double least_variance = 1e-24;
constexpr double least_difference = 1e-12;

double difference_of(const Sample &before, const Sample &after) {
    const double difference = after.mean - before.mean;
    return std::fabs(difference) > least_difference ? difference : 0;
}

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
    const double variance = a.variance_of_mean() + b.variance_of_mean();
    double margin = 0;
    if (variance > least_variance)
        margin = Student(variance * variance / (a.weight() + b.weight())).percentile_97_5() *
                 std::sqrt(variance);
    const double difference = difference_of(a, b);
    return Interval{std::expm1(difference - margin), std::expm1(difference + margin)};
}

double p_value(const std::vector<double> &before, const std::vector<double> &after,
               double rounding) {
    const Sample a(before);
    const Sample b(after);
    const double freedom = a.size + b.size - 2;
    const double variance_of_rounding = std::fmax(rounding * rounding / 3, least_variance);
    const double variance = std::fmax((a.squares + b.squares) / freedom, variance_of_rounding);
    const double standard_error = std::sqrt(variance / a.size + variance / b.size);
    return Student(freedom).tail(std::fabs(difference_of(a, b)) / standard_error);
}

} // namespace latmet::tool
