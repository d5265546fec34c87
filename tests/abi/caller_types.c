/* The types that callers allocate or pass among themselves. The library's exports do not reach
 * them all, so these variables show them to abidw. */
#include <latmet/timers.h>

latmet_span span;
latmet_scope_ scope;
struct latmet_stats stats;
struct latmet_timer_ timer;
latency_metric_t metric;
latency_metric_rc_t metric_result;
