#include "log/lines.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"
#include "format/utf8.hpp"
#include "log/sink.hpp"

#include <syslog.h>

namespace latmet::log {
namespace {

using format::Fixed;
using format::Whole;

// A deep path is cut, so that the figures after it always fit.
constexpr size_t max_path_size = 640;

class Line : public format::ShortString<max_line_size> {
public:
    explicit Line(int priority) { header_.priority = priority; }

    void put_call(const CallDetails &call) {
        *this << name(call.name) << ": usec=" << usec(call.ns) << " began=";
        header_.began_offset = static_cast<uint16_t>(text().size);
        header_.began_wall_ns = call.began_wall_ns;
        *this << "HH:MM:SS.mmm";
    }

    void put_label(Text label) {
        if (!label.empty())
            *this << " label=" << format::Quoted{label};
    }

    void post() { log::post(header_, text()); }

    static format::Printable name(Text path) { return {format::cut(path, max_path_size)}; }
    static Whole usec(uint64_t ns) { return {ns / microsecond}; }
    static Fixed exact_usec(uint64_t ns) { return {ns, 3}; }

private:
    LineHeader header_;
};

int priority_of(Severity severity) {
    return severity == Severity::warning ? LOG_WARNING : LOG_DEBUG;
}

uint64_t rounded_mean(const stats::Totals &totals) {
    const double mean = __builtin_round(totals.mean_ns());
    return mean < 0x1p64 ? static_cast<uint64_t>(mean) : UINT64_MAX;
}

} // namespace

void post_slow(Severity severity, const CallDetails &call, uint64_t nested_ns,
               const os::Usage &used) {
    Line line(priority_of(severity));
    line << (severity == Severity::warning ? "Warning: Note very large" : "Note large")
         << " processing time from ";
    line.put_call(call);
    line.put_label(call.label);
    if (nested_ns != 0)
        line << " self_usec=" << Line::usec(call.ns - nested_ns);
    if (used.thread != 0) {
        line << " cpu_usec=" << Line::usec(used.cpu_ns) << " waits=" << Whole{used.waits}
             << " preempted=" << Whole{used.preemptions}
             << " major_faults=" << Whole{used.major_faults}
             << " cause=" << verdict_on(call.ns, used);
    }
    line.post();
}

void post_stuck(const CallDetails &call, uint32_t thread) {
    Line line(LOG_WARNING);
    line << "Still running in ";
    line.put_call(call);
    line << " thread=" << Whole{thread};
    line.put_label(call.label);
    line.post();
}

void post_average(Text path, const stats::Totals &window, stats::Histogram histogram,
                  uint64_t window_ns) {
    Line line(LOG_INFO);
    line << "Average latency of " << Line::name(path)
         << ": avg_usec=" << Line::exact_usec(rounded_mean(window))
         << " count=" << Whole{window.count}
         << " p50_usec=" << Line::exact_usec(stats::percentile(window, histogram, 500))
         << " p99_usec=" << Line::exact_usec(stats::percentile(window, histogram, 990))
         << " max_usec=" << Line::exact_usec(window.max_ns) << " slow=" << Whole{window.slow_count}
         << " window_sec=" << Fixed{saturating_add(window_ns, millisecond / 2) / millisecond, 3};
    line.post();
}

void post_summary(Text path, const Suppressed &suppressed) {
    Line line(priority_of(suppressed.severity));
    line << "Suppressed " << Whole{suppressed.count} << " slow calls from " << Line::name(path)
         << ": worst_usec=" << Line::usec(suppressed.worst_ns);
    line.post();
}

void post_trouble(Text what, Text subject, Text cause) {
    Line line(LOG_WARNING);
    line << "latmet: " << what << (subject.empty() ? "" : " ") << Line::name(subject) << ": "
         << cause;
    line.post();
}

// The counts say how often the thread left the CPU, not for how long. So beyond the clear cases,
// the most frequent reason wins.
Text verdict_on(uint64_t ns, const os::Usage &used) {
    if (used.cpu_ns >= ns - ns / 4)
        return "cpu";
    // Each major fault is also a wait.
    if (used.major_faults != 0 && used.major_faults >= used.waits / 2)
        return "paging";
    // A thread that hardly ran was asleep, whatever else happened to it.
    if (used.preemptions > used.waits && (used.waits == 0 || used.cpu_ns >= ns / 10))
        return "preempted";
    return used.cpu_ns >= ns / 2 ? "cpu" : "waiting";
}

} // namespace latmet::log
