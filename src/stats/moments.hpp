#pragma once

#include "stats/wide.hpp"

namespace latmet::stats {

// Exact sums over a set of calls. They are integers, so the variance has no cancellation error.
struct Moments {
    uint64_t count = 0;
    Sum total;
    Sum nested; // the part of the total spent in scopes directly inside
    Wide<3> squares;
    uint64_t min = UINT64_MAX;
    uint64_t max = 0;

    void add_call(uint64_t ns, uint64_t nested_ns);
    void add(const Moments &other);
    // The population standard deviation; 0 with no calls.
    double stddev() const;
};

} // namespace latmet::stats
