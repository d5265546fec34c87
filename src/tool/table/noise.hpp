// Tells a change from the noise between runs.
#pragma once

#include <optional>
#include <vector>

namespace latmet::tool {

// As changes, where 0.25 is a quarter more.
struct Interval {
    double low;
    double high;
};

// The values are above 0.
double geometric_mean(const std::vector<double> &values);

// Welch's 95% interval on logarithms, for the change of the geometric mean. The values are above 0,
// and there is none unless each side has two.
std::optional<Interval> change_interval(const std::vector<double> &before,
                                        const std::vector<double> &after);

} // namespace latmet::tool
