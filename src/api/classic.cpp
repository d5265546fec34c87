// The entry points behind the macros of <latmet/timers.h>: classic timers and latency timers.
#include "latmet/timers.h"
#include "timers/latency.hpp"
#include "timers/watch.hpp"

using namespace latmet;

void latmet_timer_start_(latmet_timer_ *timer) {
    timers::start_timer(*timer);
}

void latmet_timer_stop_(latmet_timer_ *timer) {
    timers::stop_timer(*timer, os::now());
    timers::end_watch(*timer, timers::callers_stack());
}

void latmet_timer_watch_(latmet_timer_ *timer, latmet_site *function) {
    timers::start_watched_timer(*timer, reinterpret_cast<store::Site *>(function));
}

void latmet_timer_unwatch_(const latmet_timer_ *timer) {
    timers::leave_watched_timer(*timer, timers::callers_stack());
}

void latmet_timer_finish_(latmet_timer_ *timer, latmet_site *site, const char *from,
                          uint64_t limit_ns) {
    timers::LiteralEnd end{*reinterpret_cast<store::Site *>(site), from, limit_ns};
    timers::put_on_stack(end);
    timers::end_timer(*timer, end);
}

void latmet_timer_end_(latmet_timer_ *timer, latmet_site **cache, const char *name,
                       const char *from, int64_t limit_us) {
    const uint64_t now_ns = os::now();
    timers::end_watch(*timer, timers::callers_stack());
    if (timers::stop_timer(*timer, now_ns))
        timers::book_any_timer(*timer, {cache, name, from, limit_us}, now_ns,
                               timers::callers_stack());
}

void latmet_timer_report_(const latmet_timer_ *timer, latmet_site **cache, const char *name,
                          const char *from, int64_t limit_us) {
    store::begin_timing();
    if (timer->measured == 0)
        os::health.misuse.add_fetch(1);
    timers::book_any_timer(*timer, {cache, name, from, limit_us}, os::now(),
                           timers::callers_stack());
}

void latmet_latency_start_(latmet_metric_ *metric, void *start, const char *name) {
    timers::start_latency(*reinterpret_cast<timers::Metric *>(metric), start, name);
}

latmet_latency_bits_ latmet_latency_finish_(latmet_metric_ *metric, void *start,
                                            uint64_t interval_ns, latmet_closed_fn_ *closed) {
    timers::LatencyEnd end{*reinterpret_cast<timers::Metric *>(metric), start, interval_ns, closed};
    timers::put_on_stack(end);
    return timers::end_latency(end);
}
