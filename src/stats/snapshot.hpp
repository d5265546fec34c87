// The snapshot, as latmet-snapshot(5) describes it. To add a key, declare it here and fill it in
// where the snapshot is taken. keys.hpp has the rules.
#pragma once

#include "stats/keys.hpp"
#include "stats/totals.hpp"

namespace latmet::stats {

constexpr unsigned snapshot_version = 1;
constexpr size_t max_listed_open_calls = 1000;
constexpr size_t max_listed_slow_calls = 128;
constexpr size_t max_listed_steps = 8;

// The row, counter or step that stands for all those past a bound.
constexpr Text other_name = "(other)";

// Values of a timer's `percentile_error`.
constexpr double usual_percentile_error = 0.01;
constexpr double coarse_percentile_error = 0.07; // memory ran short, or it is history
constexpr double unknown_percentile_error = 1;   // its histogram lacks calls

using UnixMs = int64_t; // in JSON, a UTC time

// A figure that was not measured, where 0 would be an answer.
constexpr uint64_t unknown = never;

// What an open or a slow call tells of its thread and of what that waited for. A span has none.
#define LATMET_KEYS_OF_A_WAIT                                                                      \
    LATMET_KEY(String, thread_name, absent_if_empty) = {};                                         \
    LATMET_KEY(String, state, absent_if_empty) = {};                                               \
    LATMET_KEY(String, wait, absent_if_empty) = {};                                                \
    LATMET_KEY(String, syscall, absent_if_empty) = {};                                             \
    LATMET_KEY(String, file, absent_if_empty) = {};                                                \
    LATMET_KEY(String, peer, absent_if_empty) = {};                                                \
    LATMET_KEY(uint64_t, holder, absent_if_empty) = 0;                                             \
    LATMET_KEY(String, holder_in, absent_if_empty | lasting) = {};                                 \
    LATMET_KEY(String, holder_label, absent_if_empty) = {};                                        \
    LATMET_KEY(uint64_t, holder_pid, absent_if_empty) = 0;                                         \
    LATMET_KEY(uint64_t, holders, absent_if_empty) = 0;                                            \
    LATMET_KEY(String, holder_name, absent_if_empty) = {};                                         \
    LATMET_KEY(List<String>, holder_stack, absent_if_empty) = {};                                  \
    LATMET_KEY(List<String>, stack, absent_if_empty) = {}

struct Health {
    LATMET_KEYS("the health");
    LATMET_KEY(uint64_t, misuse, summed) = 0;
    LATMET_KEY(uint64_t, overflow, summed) = 0;
    LATMET_KEY(uint64_t, failures, summed) = 0;
    LATMET_KEY(uint64_t, lines_suppressed, summed) = 0;
    LATMET_KEY(uint64_t, lines_dropped, summed) = 0;
    LATMET_KEY(uint64_t, memory_bytes, gauge) = 0;
    // The parts of `overflow`.
    LATMET_KEY(uint64_t, overflow_rows, summed | absent_if_empty) = 0;
    LATMET_KEY(uint64_t, overflow_depth, summed | absent_if_empty) = 0;
    LATMET_KEY(uint64_t, overflow_spans, summed | absent_if_empty) = 0;
    LATMET_KEY(uint64_t, overflow_memory, summed | absent_if_empty) = 0;
    LATMET_KEYS_END;
};

// The members of Health that reports and Prometheus show as counts.
struct HealthCount {
    const char *key;
    uint64_t Health::*member;
    const char *meaning;
};

inline constexpr HealthCount health_counts[] = {
    {"misuse", &Health::misuse, "Calls that broke a rule, such as an end with no start."},
    {"overflow", &Health::overflow, "Calls that met one of latmet's bounds."},
    {"failures", &Health::failures, "Allocations and system calls that failed inside latmet."},
    {"lines_suppressed", &Health::lines_suppressed, "Log lines held back by the rate limit."},
    {"lines_dropped", &Health::lines_dropped, "Log lines lost because the sink was busy."},
};

// The library's strings and lists are views, and the command's own their memory.
template <class String, template <class...> class List>
struct Model {
    struct LabelledCall {
        LATMET_KEYS("a labelled call");
        LATMET_KEY(String, label, plain) = {};
        LATMET_KEY(uint64_t, ns, plain) = 0;
        LATMET_KEYS_END;
    };

    // They are in their row's totals and histogram too.
    struct FailedCalls {
        LATMET_KEYS("\"failed\"");
        LATMET_KEY(uint64_t, count, required | summed) = 0;
        LATMET_KEY(Sum, total_ns, required | summed) = 0;
        LATMET_KEY(List<Bucket>, histogram, summed) = {};
        LATMET_KEYS_END;

        bool empty() const { return count == 0; }
    };

    // A slow call that had a trace ID and got a line, so that the ID leads to the log.
    struct Exemplar {
        LATMET_KEYS("an exemplar");
        LATMET_KEY(String, trace_id, required) = {};
        LATMET_KEY(uint64_t, ns, plain) = 0;
        LATMET_KEY_NAMED("began", UnixMs, began_ms, plain) = 0;
        LATMET_KEYS_END;

        bool empty() const { return trace_id.empty(); }
    };

    struct Timer {
        LATMET_KEYS("a timer");
        LATMET_KEY(String, path, required | is_path) = {};
        // Its members and the percentiles stand in its place, and totals.hpp has its arithmetic.
        LATMET_KEY(Totals, totals, plain) = {};
        LATMET_KEY(uint64_t, open_count, gauge) = 0;
        LATMET_KEY(Sum, open_ns, gauge) = 0;
        LATMET_KEY(uint64_t, oldest_open_ns, null_if_none_open | largest) = 0;
        LATMET_KEY(List<Bucket>, histogram, summed) = {};
        LATMET_KEY(List<LabelledCall>, slowest, events) = {}; // slowest first
        LATMET_KEY(double, percentile_error, largest) = usual_percentile_error;
        LATMET_KEY(FailedCalls, failed, null_if_empty) = {};
        LATMET_KEY(Exemplar, exemplar, absent_if_empty | latest) = {};
        LATMET_KEYS_END;
    };

    struct Counter {
        LATMET_KEYS("a counter");
        LATMET_KEY(String, path, required | is_path) = {};
        LATMET_KEY(uint64_t, value, required | summed) = 0;
        LATMET_KEYS_END;
    };

    struct Wait {
        LATMET_KEYS("a wait");
        LATMET_KEYS_OF_A_WAIT;
    };

    struct OpenCall {
        LATMET_KEYS("an open call");
        LATMET_KEY(String, path, required | is_path | lasting) = {};
        LATMET_KEY(String, label, null_if_empty) = {};
        LATMET_KEY(uint64_t, thread, plain) = 0;
        LATMET_KEY(uint64_t, age_ns, plain) = 0;
        LATMET_KEY(bool, stuck, plain) = false; // its age has reached its row's `stuck` setting
        // For a call with no label: that of the nearest enclosing scope.
        LATMET_KEY(String, in, absent_if_empty) = {};
        LATMET_KEY(String, trace_id, absent_if_empty) = {};
        LATMET_KEY(String, stage, absent_if_empty | lasting) = {}; // of a span
        LATMET_KEYS_OF_A_WAIT;
        LATMET_KEY(String, cause, absent_if_empty) = {};
        LATMET_KEY(uint64_t, cpu_ns, absent_if_unknown) = unknown;
        LATMET_KEY(uint64_t, runqueue_ns, absent_if_unknown) = unknown;
        LATMET_KEYS_END;
    };

    // Timers of one row that ended directly inside a scope, during one call of it.
    struct Step {
        LATMET_KEYS("a step");
        LATMET_KEY(String, name, lasting) = {};
        LATMET_KEY(uint64_t, count, plain) = 0;
        LATMET_KEY(uint64_t, ns, plain) = 0;
        LATMET_KEYS_END;
    };

    struct SlowCall {
        LATMET_KEYS("a slow call");
        LATMET_KEY(String, path, required | is_path | lasting) = {};
        LATMET_KEY(String, label, null_if_empty) = {};
        LATMET_KEY(uint64_t, thread, plain) = 0;
        LATMET_KEY(uint64_t, ns, plain) = 0;
        LATMET_KEY_NAMED("began", UnixMs, began_ms, plain) = 0;
        LATMET_KEY(uint64_t, id, null_if_empty) = 0;
        LATMET_KEY(uint64_t, parent, null_if_empty) = 0;
        LATMET_KEY(List<Step>, steps, plain) = {}; // largest first
        LATMET_KEY(String, cause, absent_if_empty) = {};
        LATMET_KEY(uint64_t, cpu_ns, absent_if_unknown) = unknown;
        LATMET_KEY(uint64_t, runqueue_ns, absent_if_unknown) = unknown;
        LATMET_KEY(uint64_t, blocked_ns, absent_if_unknown) = unknown;
        LATMET_KEY(uint64_t, waits, absent_if_unknown) = unknown;
        LATMET_KEY(uint64_t, preempted, absent_if_unknown) = unknown;
        LATMET_KEY(uint64_t, major_faults, absent_if_unknown) = unknown;
        LATMET_KEY(String, in, absent_if_empty) = {};
        LATMET_KEY(String, trace_id, absent_if_empty) = {};
        LATMET_KEYS_OF_A_WAIT;
        LATMET_KEY(String, stack_seen, absent_if_empty) = {}; // "K/N"
        LATMET_KEY(bool, failed, absent_if_empty) = false;
        LATMET_KEYS_END;
    };

    struct Rule {
        LATMET_KEYS("a rule");
        LATMET_KEY_NAMED("rule", String, text, plain) = {}; // [PATTERN:]key=value
        LATMET_KEY(String, layer, plain) = {};              // "configure", "environment" or "live"
        LATMET_KEYS_END;
    };

    struct Source {
        LATMET_KEYS("the source");
        LATMET_KEY(String, name, common) = {};
        LATMET_KEY(uint64_t, pid, common) = 0;
        LATMET_KEY(String, host, common) = {};
        LATMET_KEY(String, run, plain) = {};
        LATMET_KEYS_END;
    };

    // The command extends these two parts.
    template <class TimerPart, class SourcePart>
    struct SnapshotOf {
        LATMET_KEYS("the snapshot");
        LATMET_KEY_NAMED("time", UnixMs, time_ms, largest) = 0;
        LATMET_KEY(uint64_t, uptime_ns, largest) = 0;
        LATMET_KEY(uint64_t, period_ns, null_if_empty) = 0; // how often it means to publish
        LATMET_KEY(uint64_t, sources, plain) = 1;           // how many runs; a sum adds these
        LATMET_KEY(String, clock, null_if_empty | common) = {};
        LATMET_KEY(SourcePart, source, plain) = {};
        LATMET_KEY(List<TimerPart>, timers, required | by_path) = {}; // in first-seen order
        LATMET_KEY(List<Counter>, counters, by_path) = {};
        LATMET_KEY(List<OpenCall>, open, gauge) = {};        // oldest first
        LATMET_KEY(List<SlowCall>, slow_calls, events) = {}; // in the order that they ended
        LATMET_KEY(List<Rule>, settings, plain) = {};        // weakest first
        LATMET_KEY(Health, health, plain) = {};
        // Thread IDs, each of which waits for the next.
        LATMET_KEY(List<List<uint64_t>>, deadlocks, gauge) = {};
        LATMET_KEYS_END;
    };
};

// Views into memory that whoever built the snapshot owns.
template <class Item>
using ListView = Slice<const Item>;
using Viewed = Model<Text, ListView>;

using LabelledCall = Viewed::LabelledCall;
using FailedCalls = Viewed::FailedCalls;
using Exemplar = Viewed::Exemplar;
using Timer = Viewed::Timer;
using Counter = Viewed::Counter;
using Wait = Viewed::Wait;
using OpenCall = Viewed::OpenCall;
using Step = Viewed::Step;
using SlowCall = Viewed::SlowCall;
using Rule = Viewed::Rule;
using Source = Viewed::Source;
using Snapshot = Viewed::SnapshotOf<Timer, Source>;

} // namespace latmet::stats
