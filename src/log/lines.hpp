// The wording of the lines that are about no one call. Each function posts one; the caller flushes.
#pragma once

#include "log/rate_limit.hpp"
#include "stats/totals.hpp"

namespace latmet::log {

// A row's calls in one window.
struct Average {
    stats::Totals totals;
    stats::Histogram histogram;
    double percentile_error = 0;
    uint64_t failures = 0;
    uint64_t window_ns = 0;
};

void post_average(Text path, const Average &average);
void post_summary(Text path, const Suppressed &suppressed);
void post_pause(uint64_t least_ns, uint64_t most_ns);

// About latmet itself: "latmet: WHAT SUBJECT: CAUSE".
void post_trouble(Text what, Text subject, Text cause);

} // namespace latmet::log
