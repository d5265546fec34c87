#pragma once

#include <cmath>

namespace latmet::tool {

// By more than rounding explains: as doubles, 0.07 is over 0.06 + 0.01.
inline bool exceeds(double a, double b) {
    return a - b > 1e-15 * std::fabs(b);
}

} // namespace latmet::tool
