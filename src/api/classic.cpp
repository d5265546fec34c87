// What the macros of <latmet/timers.h> call.
#include "latmet/timers.h"
#include "timers/latency.hpp"
#include "timers/timer.hpp"

using namespace latmet;

void latmet_timer_start_(latmet_timer_ *timer) {
    timers::start_timer(*timer);
}

void latmet_timer_stop_(latmet_timer_ *timer) {
    uint64_t now_ns;
    timers::stop_timer(*timer, now_ns);
}

void latmet_timer_end_(latmet_timer_ *timer, latmet_site **cache, const char *name,
                       const char *from, int64_t limit_us) {
    uint64_t now_ns;
    if (timers::stop_timer(*timer, now_ns) && from != nullptr)
        timers::book_timer(*timer, {cache, name, from}, now_ns, limit_us);
}

void latmet_timer_report_(const latmet_timer_ *timer, latmet_site **cache, const char *name,
                          const char *from, int64_t limit_us) {
    store::begin_timing();
    if (timer->measured == 0)
        os::health.misuse.add(1);
    if (from != nullptr)
        timers::book_timer(*timer, {cache, name, from}, os::now(), limit_us);
}

void latmet_latency_start_(latmet_metric_ *metric, void *start, const char *name) {
    timers::start_latency(*reinterpret_cast<timers::Metric *>(metric), start, name);
}

latmet_latency_ latmet_latency_end_(latmet_metric_ *metric, void *start, uint64_t interval_ns,
                                    latmet_closed_fn_ *closed) {
    return timers::end_latency(*reinterpret_cast<timers::Metric *>(metric), start, interval_ns,
                               closed);
}
