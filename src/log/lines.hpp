// The wording of every log line. Each function posts one; the caller flushes.
#pragma once

#include "log/rate_limit.hpp"
#include "os/usage.hpp"
#include "stats/totals.hpp"

namespace latmet::log {

struct CallDetails {
    Text name;
    Text label;
    uint64_t ns = 0;
    uint64_t began_wall_ns = 0;
};

// `nested_ns` is the time in scopes directly inside. `used` is over the call, if it has a thread.
void post_slow(Severity severity, const CallDetails &call, uint64_t nested_ns,
               const os::Usage &used);
void post_stuck(const CallDetails &call, uint32_t thread);
void post_average(Text path, const stats::Totals &window, stats::Histogram histogram,
                  uint64_t window_ns);
void post_summary(Text path, const Suppressed &suppressed);

// About latmet itself: "latmet: WHAT SUBJECT: CAUSE".
void post_trouble(Text what, Text subject, Text cause);

// "cpu", "waiting", "preempted" or "paging".
Text verdict_on(uint64_t ns, const os::Usage &used);

} // namespace latmet::log
