// The snapshot model: views into memory that whoever built the snapshot owns.
#pragma once

#include "stats/totals.hpp"

namespace latmet::stats {

constexpr unsigned snapshot_version = 1;
constexpr size_t max_listed_open_calls = 1000;
constexpr size_t max_listed_slow_calls = 128;

struct LabelledCall {
    Text label;
    uint64_t ns = 0;
};

struct Timer {
    Text path;
    Totals totals;
    uint64_t open_count = 0;
    Sum open_ns;
    uint64_t oldest_open_ns = 0;
    Histogram histogram;
    Slice<const LabelledCall> slowest; // slowest first
};

struct Counter {
    Text path;
    uint64_t value = 0;
};

// Here and below, an empty label is no label.
struct OpenCall {
    Text path;
    Text label;
    uint64_t thread = 0;
    uint64_t age_ns = 0;
    bool stuck = false; // its age has reached its row's `stuck` setting
};

struct SlowCall {
    Text path;
    Text label;
    uint64_t thread = 0;
    uint64_t ns = 0;
    int64_t began_ms = 0; // since the Unix epoch
};

struct Rule {
    Text text;  // [PATTERN:]key=value
    Text layer; // "configure", "environment" or "live"
};

struct Source {
    Text name;
    uint64_t pid = 0;
    Text host;
    Text run;
};

struct Health {
    uint64_t misuse = 0;
    uint64_t overflow = 0;
    uint64_t failures = 0;
    uint64_t lines_suppressed = 0;
    uint64_t lines_dropped = 0;
    uint64_t memory_bytes = 0;
};

// The members of Health that only grow, for code that treats them alike.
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

struct Snapshot {
    int64_t time_ms = 0; // since the Unix epoch
    uint64_t uptime_ns = 0;
    uint64_t period_ns = 0; // how often the source means to publish; 0 if it does not
    uint64_t sources = 1;   // how many runs were added up to make it
    Text clock;             // "monotonic", "tsc" or "replaced"
    Source source;
    Slice<const Timer> timers; // in first-seen order
    Slice<const Counter> counters;
    Slice<const OpenCall> open;       // oldest first
    Slice<const SlowCall> slow_calls; // in the order that they ended
    Slice<const Rule> settings;       // weakest first
    Health health;
};

} // namespace latmet::stats
