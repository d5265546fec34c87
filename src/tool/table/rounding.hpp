#pragma once

#include <cmath>

namespace latmet::tool {

// By more than rounding explains: as doubles, 0.07 is over 0.06 + 0.01.
inline bool exceeds(double a, double b) {
    const bool are_whole = a == std::trunc(a) && b == std::trunc(b);
    return a - b > (are_whole ? 0 : 1e-12 * std::fabs(b));
}

} // namespace latmet::tool
