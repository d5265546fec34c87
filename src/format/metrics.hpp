// Prometheus's families and where their values come from, whatever the encoding.
//
// An encoder has `begin(family)`, and then for that family's series `sample(labels, row, value)`,
// where the value is Whole or Seconds, or `histogram(labels, timer)`.
#pragma once

#include "format/numbers.hpp"
#include "stats/snapshot.hpp"

namespace latmet::format {

struct Label {
    Text key; // empty for no label
    Text value;
};

using Labels = Slice<const Label>;

struct Family {
    Text name; // after "latmet_"
    Text type;
    Text help;
};

constexpr Family durations{"duration_seconds", "histogram", "How long finished calls took."};

// The same for every row, so that a fleet can be summed.
inline constexpr uint64_t ladder_ns[] = {1 * microsecond,    2500,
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

// Calls `visit(step_ns, calls)` with the calls up to each step.
template <class Visit>
void climb_ladder(stats::Histogram histogram, Visit visit) {
    uint64_t below = 0;
    const stats::Bucket *bucket = histogram.begin();
    for (const uint64_t step_ns : ladder_ns) {
        for (; bucket != histogram.end() && bucket->lowest_ns <= step_ns; bucket++)
            below = saturating_add(below, bucket->count);
        visit(step_ns, below);
    }
}

// The histogram may be ahead by calls that ended during the read, or lack some.
inline uint64_t calls_of(const stats::Timer &timer) {
    return greater(timer.totals.count, stats::count_of(timer.histogram));
}

// A process or a service.
struct Subject {
    Labels labels;
    const stats::Snapshot *snapshot = nullptr;
    // Whether a row with no open call has an oldest age of 0, in place of none.
    bool has_every_series = false;
};

// Every family of a snapshot but `durations`. None of them needs a histogram.
template <class Encoder>
void put_counts(Encoder &encoder, Slice<const Subject> subjects) {
    const auto by_timer = [&](const Family &family, auto value_of, bool needs_open_call = false) {
        encoder.begin(family);
        for (const Subject &subject : subjects) {
            for (const stats::Timer &timer : subject.snapshot->timers) {
                if (!needs_open_call || timer.open_count != 0 || subject.has_every_series)
                    encoder.sample(subject.labels, {"timer", timer.path}, value_of(timer));
            }
        }
    };
    by_timer({"slow_calls_total", "counter", "Calls that took longer than their limit."},
             [](const stats::Timer &timer) { return Whole{timer.totals.slow_count}; });
    by_timer({"failed_calls_total", "counter", "Calls that the program marked as failed."},
             [](const stats::Timer &timer) { return Whole{timer.failed.count}; });
    by_timer({"open_calls", "gauge", "Calls that have started and not ended."},
             [](const stats::Timer &timer) { return Whole{timer.open_count}; });
    by_timer(
        {"oldest_open_seconds", "gauge", "The age of the oldest open call, where there is one."},
        [](const stats::Timer &timer) { return Seconds{timer.oldest_open_ns}; }, true);

    encoder.begin({"events_total", "counter", "What the program counted."});
    for (const Subject &subject : subjects) {
        for (const stats::Counter &counter : subject.snapshot->counters)
            encoder.sample(subject.labels, {"counter", counter.path}, Whole{counter.value});
    }

    const auto of_health = [&](const Family &family, uint64_t stats::Health::*member) {
        encoder.begin(family);
        for (const Subject &subject : subjects)
            encoder.sample(subject.labels, {}, Whole{subject.snapshot->health.*member});
    };
    for (const stats::HealthCount &count : stats::health_counts) {
        ShortString<32> name;
        name << count.key << "_total";
        of_health({name.text(), "counter", count.meaning}, count.member);
    }
    of_health({"memory_bytes", "gauge", "Memory that holds latmet's recording state."},
              &stats::Health::memory_bytes);
}

} // namespace latmet::format
