// A snapshot that owns its memory. The members mean what those of stats/snapshot.hpp do. A window
// and a sum are snapshots too.
#pragma once

#include "stats/snapshot.hpp"

#include <string>
#include <vector>

namespace latmet::tool {

struct LabelledCall {
    std::string label;
    uint64_t ns = 0;
};

struct Timer {
    std::string path;
    stats::Totals totals;
    uint64_t open_count = 0;
    stats::Sum open_ns;
    uint64_t oldest_open_ns = 0;
    std::vector<stats::Bucket> histogram;
    std::vector<LabelledCall> slowest;

    // Not saved: the time spent inside the window, by open calls too.
    stats::Sum busy_ns;
    // Not saved: what the runs of a sum would have done, at their own pace, in the part of its
    // window that they lived through and their snapshots miss. Only rate and busy take it in.
    double unseen_count = 0;
    double unseen_busy_ns = 0;
};

struct Counter {
    std::string path;
    uint64_t value = 0;
};

struct OpenCall {
    std::string path;
    std::string label;
    uint64_t thread = 0;
    uint64_t age_ns = 0;
    bool stuck = false;
};

struct SlowCall {
    std::string path;
    std::string label;
    uint64_t thread = 0;
    uint64_t ns = 0;
    int64_t began_ms = 0;
};

struct Rule {
    std::string text;
    std::string layer;
};

struct Source {
    std::string name;
    uint64_t pid = 0;
    std::string host;
    std::string run;

    // Equal for the snapshots of one run.
    std::string key() const;
    bool is_merged() const { return run.starts_with(merged_prefix); }
    // Its name, or a word for sources whose names differ.
    std::string title() const;

    static constexpr std::string_view merged_prefix = "merged-";
};

struct Snapshot {
    int64_t time_ms = 0;
    uint64_t uptime_ns = 0;
    uint64_t period_ns = 0;
    uint64_t sources = 1;
    std::string clock;
    Source source;
    std::vector<Timer> timers;
    std::vector<Counter> counters;
    std::vector<OpenCall> open;
    std::vector<SlowCall> slow_calls;
    std::vector<Rule> settings;
    stats::Health health;

    // Not saved. A snapshot as it was read is the window since its run began.
    int64_t run_began_ms = 0;
    uint64_t window_start_ns = 0; // as an uptime
    uint64_t window_ns = 0;       // what rate and busy are over; 0 if it is not known
};

// The form that stats/ and format/ take. It points into the snapshot.
class SnapshotView {
public:
    explicit SnapshotView(const Snapshot &snapshot);
    SnapshotView(SnapshotView &&) = default;

    const stats::Snapshot &get() const { return view_; }

private:
    std::vector<std::vector<stats::LabelledCall>> slowest_;
    std::vector<stats::Timer> timers_;
    std::vector<stats::Counter> counters_;
    std::vector<stats::OpenCall> open_;
    std::vector<stats::SlowCall> slow_calls_;
    std::vector<stats::Rule> settings_;
    stats::Snapshot view_;
};

// One line, with its line end.
std::string to_json(const Snapshot &snapshot);

} // namespace latmet::tool
