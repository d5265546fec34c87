// The metric families that latmet exports to Prometheus, and where their values come from. The text
// format and the command's protobuf both follow this list.
//
// Each encoding is a class with three methods. `begin(family)` starts a family. `sample(labels,
// row, value)` adds a series to it, with a value of type Whole or Seconds, and `histogram(labels,
// timer)` adds a histogram.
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

// The upper bounds of a classic histogram's buckets. Every row has the same, so that a fleet's
// histograms can be added up.
inline constexpr uint64_t classic_bounds_ns[] = {1 * microsecond,    2500,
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

// Calls `visit(bound_ns, calls)` for each bound, with the cumulative number of calls up to it.
template <class Visit>
void for_each_classic_bucket(stats::Histogram histogram, Visit visit) {
    uint64_t below = 0;
    const stats::Bucket *bucket = histogram.begin();
    for (const uint64_t bound_ns : classic_bounds_ns) {
        for (; bucket != histogram.end() && bucket->lowest_ns <= bound_ns; bucket++)
            below = saturating_add(below, bucket->count);
        visit(bound_ns, below);
    }
}

// The count to export. The histogram may have more calls than the totals, if some ended while the
// row was read, or fewer, if memory ran out.
inline uint64_t calls_of(const stats::Timer &timer) {
    return greater(timer.totals.count, stats::count_of(timer.histogram));
}

// The process or service that a group of series describes.
struct Subject {
    Labels labels;
    const stats::Snapshot *snapshot = nullptr;
    // If true, a row with no open call exports an oldest age of 0. Otherwise it has no such series.
    bool has_every_series = false;
};

// Writes every family but `durations`. The snapshots need not have histograms.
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
