// Entry points that only programs built with an earlier release's headers call.
#include "latmet/timers.h"
#include "stats/basics.hpp"

latmet_latency_ latmet_latency_end_(latmet_metric_ *metric, void *start, uint64_t interval_ns,
                                    latmet_closed_fn_ *closed) {
    const latmet_latency_bits_ result = latmet_latency_finish_(metric, start, interval_ns, closed);
    return {result.delay_ns, latmet::bit_cast<double>(result.average_sec)};
}
