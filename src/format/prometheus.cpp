#include "format/prometheus.hpp"

#include "format/escape.hpp"

namespace latmet::format {

void PrometheusText::begin(const Family &family) {
    name_ = family.name;
    out_ << "# HELP latmet_" << name_ << ' ' << family.help << "\n# TYPE latmet_" << name_ << ' '
         << family.type << '\n';
}

Output &PrometheusText::series(Labels labels, Label row, Text suffix, Label bound) {
    out_ << "latmet_" << name_ << suffix;
    char separator = '{';
    const auto put_label = [&](Label label) {
        if (label.key.empty())
            return;
        out_ << separator << label.key << '=' << LabelValue{label.value};
        separator = ',';
    };
    for (const Label &label : labels)
        put_label(label);
    put_label(row);
    put_label(bound);
    return out_ << (separator == ',' ? "} " : " ");
}

void PrometheusText::histogram(Labels labels, const stats::Timer &timer) {
    const Label row{"timer", timer.path};
    for_each_classic_bucket(timer.histogram, [&](uint64_t bound_ns, uint64_t calls) {
        ShortString<16> bound;
        bound << Seconds{bound_ns};
        series(labels, row, "_bucket", {"le", bound.text()}) << Whole{calls} << '\n';
    });
    const Whole count{calls_of(timer)};
    series(labels, row, "_bucket", {"le", "+Inf"}) << count << '\n';
    series(labels, row, "_sum") << Seconds{timer.totals.total_ns} << '\n';
    series(labels, row, "_count") << count << '\n';
}

void write_prometheus(Output &out, const stats::Snapshot &snapshot, Labels labels) {
    PrometheusText text(out);
    text.begin(durations);
    for (const stats::Timer &timer : snapshot.timers)
        text.histogram(labels, timer);
    const Subject subject{labels, &snapshot};
    put_counts(text, {&subject, 1});
}

} // namespace latmet::format
