// The wording of the lines that are about no one call. Each function posts one; the caller flushes.
#pragma once

#include "log/rate_limit.hpp"
#include "stats/totals.hpp"

namespace latmet::log {

void post_average(Text path, const stats::Totals &window, stats::Histogram histogram,
                  uint64_t window_ns);
void post_summary(Text path, const Suppressed &suppressed);
void post_pause(uint64_t least_ns, uint64_t most_ns);

// About latmet itself: "latmet: WHAT SUBJECT: CAUSE".
void post_trouble(Text what, Text subject, Text cause);

} // namespace latmet::log
