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

} // namespace latmet::tool
