// What watching adds to a classic timer.
#define LATMET_WATCH_TIMERS
#include "measure.hpp"

namespace bench {
namespace {

void watched(int times) {
    for (int i = 0; i < times; i++) {
        EMPTY_CLASSIC("watched");
    }
}

void watched_timers() {
    const Work scope = BENCH_WORK(LATMET_SCOPE("scope"));
    report("1 thread", compare(watched, scope, 1));
    report("2 threads", compare(watched, scope, 2));
}

} // namespace

void measure_watched_timers() {
    play("A watched classic timer, over a scope", "", watched_timers);
}

} // namespace bench
