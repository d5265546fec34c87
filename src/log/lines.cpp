#include "log/lines.hpp"

#include "log/line.hpp"
#include "stats/snapshot.hpp"

namespace latmet::log {
namespace {

using format::Fixed;
using format::Whole;

uint64_t rounded_mean(const stats::Totals &totals) {
    const double mean = __builtin_round(totals.mean_ns());
    return mean < 0x1p64 ? static_cast<uint64_t>(mean) : UINT64_MAX;
}

} // namespace

void post_average(Text path, const Average &average) {
    const auto &[window, histogram, percentile_error, failures, window_ns] = average;
    Line line(LOG_INFO);
    line << "Average latency of " << Line::name(path)
         << ": avg_usec=" << Line::exact_usec(rounded_mean(window))
         << " count=" << Whole{window.count}
         << " p50_usec=" << Line::exact_usec(stats::percentile(window, histogram, 500))
         << " p99_usec=" << Line::exact_usec(stats::percentile(window, histogram, 990))
         << " max_usec=" << Line::exact_usec(window.max_ns) << " slow=" << Whole{window.slow_count}
         << " window_sec=" << Fixed{saturating_add(window_ns, millisecond / 2) / millisecond, 3};
    if (failures != 0)
        line << " errors=" << Whole{failures};
    if (percentile_error > stats::usual_percentile_error)
        line << " percentile_error=" << Fixed{static_cast<uint64_t>(percentile_error * 100), 2};
    line.post();
}

void post_summary(Text path, const Suppressed &suppressed) {
    Line line(priority_of(suppressed.severity));
    line << "Suppressed " << Whole{suppressed.count} << " slow calls from " << Line::name(path)
         << ": worst_usec=" << Line::usec(suppressed.worst_ns);
    line.post();
}

void post_pause(uint64_t least_ns, uint64_t most_ns) {
    Line line(LOG_WARNING);
    line << "The process was paused: min_usec=" << Line::usec(least_ns)
         << " max_usec=" << Line::usec(most_ns);
    line.post();
}

void post_trouble(Text what, Text subject, Text cause) {
    Line line(LOG_WARNING);
    line << "latmet: " << what << (subject.empty() ? "" : " ") << Line::name(subject) << ": "
         << cause;
    line.post();
}

} // namespace latmet::log
