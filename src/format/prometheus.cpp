#include "format/prometheus.hpp"

#include "format/escape.hpp"
#include "format/numbers.hpp"

namespace latmet::format {
namespace {

using stats::Snapshot;
using stats::Timer;

struct Label {
    Text key;
    Text value;
};

// The same for every row, so that a fleet can be summed.
constexpr uint64_t ladder_ns[] = {1 * microsecond,    2500,
                                  5 * microsecond,    10 * microsecond,
                                  25 * microsecond,   50 * microsecond,
                                  100 * microsecond,  250 * microsecond,
                                  500 * microsecond,  1 * millisecond,
                                  2500 * microsecond, 5 * millisecond,
                                  10 * millisecond,   25 * millisecond,
                                  50 * millisecond,   100 * millisecond,
                                  250 * millisecond,  500 * millisecond,
                                  1 * second,         2500 * millisecond,
                                  5 * second,         10 * second,
                                  25 * second,        50 * second,
                                  100 * second};

class Writer {
public:
    Writer(Output &out, Slice<const Snapshot> snapshots, SourceLabels labels)
        : out_(out), snapshots_(snapshots), labels_(labels) {}

    // Writes the heading once, then has `put_samples` write each snapshot's samples.
    template <class PutSamples>
    void family(Text name, Text type, Text help, PutSamples put_samples) {
        name_ = name;
        out_ << "# HELP latmet_" << name << ' ' << help << "\n# TYPE latmet_" << name << ' ' << type
             << '\n';
        for (const Snapshot &snapshot : snapshots_) {
            source_ = &snapshot.source;
            put_samples(snapshot);
        }
    }

    template <class PutSamples>
    void timer_family(Text name, Text type, Text help, PutSamples put_samples) {
        family(name, type, help, [&](const Snapshot &snapshot) {
            for (const Timer &timer : snapshot.timers)
                put_samples(timer, Label{"timer", timer.path});
        });
    }

    template <class Value>
    void sample(const Value &value, Label row = {}, Text suffix = {}, Label step = {}) {
        out_ << "latmet_" << name_ << suffix;
        char separator = '{';
        const auto put_label = [&](Label label) {
            if (label.key.empty())
                return;
            out_ << separator << label.key << '=' << LabelValue{label.value};
            separator = ',';
        };
        if (labels_ == SourceLabels::daemon_pid_run) {
            ShortString<20> pid;
            pid << Whole{source_->pid};
            put_label({"daemon", source_->name});
            put_label({"pid", pid.text()});
            put_label({"run", source_->run});
        }
        put_label(row);
        put_label(step);
        out_ << (separator == ',' ? "} " : " ") << value << '\n';
    }

private:
    Output &out_;
    Slice<const Snapshot> snapshots_;
    SourceLabels labels_;
    Text name_;
    const stats::Source *source_ = nullptr;
};

void put_histogram(Writer &writer, const Timer &timer, Label row) {
    uint64_t below = 0;
    const stats::Bucket *bucket = timer.histogram.begin();
    for (const uint64_t step_ns : ladder_ns) {
        for (; bucket != timer.histogram.end() && bucket->lowest_ns <= step_ns; bucket++)
            below = saturating_add(below, bucket->count);
        ShortString<16> step;
        step << Seconds{step_ns};
        writer.sample(Whole{below}, row, "_bucket", {"le", step.text()});
    }
    // The histogram is ahead by calls that ended during the read, or behind for lack of memory.
    const Whole count{greater(timer.totals.count, stats::count_of(timer.histogram))};
    writer.sample(count, row, "_bucket", {"le", "+Inf"});
    writer.sample(Seconds{timer.totals.total_ns}, row, "_sum");
    writer.sample(count, row, "_count");
}

void put_timers(Writer &writer) {
    writer.timer_family("duration_seconds", "histogram", "How long finished calls took.",
                        [&](const Timer &timer, Label row) { put_histogram(writer, timer, row); });
    writer.timer_family(
        "slow_calls_total", "counter", "Calls that took longer than their limit.",
        [&](const Timer &timer, Label row) { writer.sample(Whole{timer.totals.slow_count}, row); });
    writer.timer_family(
        "open_calls", "gauge", "Calls that have started and not ended.",
        [&](const Timer &timer, Label row) { writer.sample(Whole{timer.open_count}, row); });
    writer.timer_family("oldest_open_seconds", "gauge",
                        "The age of the oldest open call, where there is one.",
                        [&](const Timer &timer, Label row) {
                            if (timer.open_count != 0)
                                writer.sample(Seconds{timer.oldest_open_ns}, row);
                        });
}

void put_health(Writer &writer) {
    for (const stats::HealthCount &count : stats::health_counts) {
        ShortString<32> name;
        name << count.key << "_total";
        writer.family(name.text(), "counter", count.meaning, [&](const Snapshot &snapshot) {
            writer.sample(Whole{snapshot.health.*count.member});
        });
    }
    writer.family(
        "memory_bytes", "gauge", "Memory that holds latmet's recording state.",
        [&](const Snapshot &snapshot) { writer.sample(Whole{snapshot.health.memory_bytes}); });
}

} // namespace

void write_prometheus(Output &out, Slice<const Snapshot> snapshots, SourceLabels labels) {
    Writer writer(out, snapshots, labels);
    put_timers(writer);
    writer.family("events_total", "counter", "What the program counted.",
                  [&](const Snapshot &snapshot) {
                      for (const stats::Counter &counter : snapshot.counters)
                          writer.sample(Whole{counter.value}, {"counter", counter.path});
                  });
    put_health(writer);
}

} // namespace latmet::format
