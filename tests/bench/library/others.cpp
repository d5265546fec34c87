// Other libraries doing the nearest thing, where they are installed.
#include "measure.hpp"

#ifdef HAVE_PROMETHEUS_CPP
#include <prometheus/histogram.h>
#endif
#ifdef HAVE_HDR_HISTOGRAM
#include <hdr/hdr_histogram.h>
#endif

namespace bench {
namespace {

template <class Record>
Work timed_with(Record record) {
    return [record](int times) {
        for (int i = 0; i < times; i++) {
            const uint64_t start = now_ns();
            record(static_cast<int64_t>(now_ns() - start));
        }
    };
}

template <class Record>
void measure(const std::string &name, Record record) {
    report(name + ", 1 thread", compare(timed_with(record), two_clock_reads, 1));
    report(name + ", 2 threads", compare(timed_with(record), two_clock_reads, 2));
}

void prometheus_cpp() {
#ifdef HAVE_PROMETHEUS_CPP
    // The steps of latmet's own export.
    prometheus::Histogram::BucketBoundaries steps = {1e-6};
    for (double decade = 1e-6; steps.size() < 25; decade *= 10)
        steps.insert(steps.end(), {2.5 * decade, 5 * decade, 10 * decade});
    prometheus::Histogram histogram(steps);
    measure("prometheus-cpp",
            [&](int64_t ns) { histogram.Observe(static_cast<double>(ns) / 1e9); });
#else
    skip("prometheus-cpp is not installed.");
#endif
}

#ifdef HAVE_HDR_HISTOGRAM
// From 1 ns to 30 days, within 1%. The process ends soon, so it is never freed.
hdr_histogram *new_hdr_histogram() {
    hdr_histogram *histogram = nullptr;
    hdr_init(1, int64_t{30} * 86400 * 1000000000, 2, &histogram);
    return histogram;
}
#endif

void hdr_histogram_c() {
#ifdef HAVE_HDR_HISTOGRAM
    measure("HdrHistogram_c, shared",
            [shared = new_hdr_histogram()](int64_t ns) { hdr_record_value_atomic(shared, ns); });
#endif
}

} // namespace

Work hdr_histogram_for_each_thread() {
#ifdef HAVE_HDR_HISTOGRAM
    return timed_with([](int64_t ns) {
        thread_local hdr_histogram *own = new_hdr_histogram();
        hdr_record_value(own, ns);
    });
#else
    return {};
#endif
}

void measure_others() {
    play("Other libraries, over two clock reads", "", [] {
        prometheus_cpp();
        hdr_histogram_c();
    });
}

} // namespace bench
