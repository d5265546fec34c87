// The statistics that tell a real change from the noise between runs.
#pragma once

#include <optional>
#include <vector>

namespace latmet::tool {

// The bounds of a relative change, where 0.25 is a quarter more.
struct Interval {
    double low;
    double high;
};

// The values must be above 0.
double geometric_mean(const std::vector<double> &values);

// The 95% confidence interval for the change of the geometric mean, by Welch's t-test on the
// logarithms. The values must be above 0. There is no interval unless each side has two values or
// more.
std::optional<Interval> change_interval(const std::vector<double> &before,
                                        const std::vector<double> &after);

// The probability that noise alone changes the geometric mean this far in this direction, by
// Student's t-test on the logarithms. If nothing has changed, both sides have the same variance, so
// this test is exact for any numbers of values. Welch's is not, so far out in the tail.
//
// Each side needs two values or more, all above 0. `rounding` is the relative error to which they
// were rounded. Values can agree by rounding alone, so they count as at least that noisy.
double p_value(const std::vector<double> &before, const std::vector<double> &after,
               double rounding = 0);

} // namespace latmet::tool
