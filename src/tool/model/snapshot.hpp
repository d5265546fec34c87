// The command's snapshot. It has the keys of stats/snapshot.hpp in standard strings and vectors,
// and some members that are not saved in JSON. A window and a sum are snapshots too.
#pragma once

#include "stats/snapshot.hpp"

#include <memory>
#include <string>
#include <vector>

namespace latmet::tool {

using Owned = stats::Model<std::string, std::vector>;

using LabelledCall = Owned::LabelledCall;
using FailedCalls = Owned::FailedCalls;
using Counter = Owned::Counter;
using OpenCall = Owned::OpenCall;
using Step = Owned::Step;
using SlowCall = Owned::SlowCall;
using Rule = Owned::Rule;

// A window or a call gets its end from one clock and its length from another, each rounded to the
// millisecond. So two times that stand for the same moment can be this far apart.
constexpr int64_t clock_slack_ms = 5;

struct Timer : Owned::Timer {
    // The time that calls spent inside the window, including calls that are still open.
    stats::Sum busy_ns;
    // In a sum, a run may have lived through a part of the window that its snapshots do not cover.
    // These estimate what it did then, at its own pace. Only the columns rate and busy use them.
    double unseen_count = 0;
    double unseen_busy_ns = 0;
};

struct Source : Owned::Source {
    // All snapshots of one run have the same key.
    std::string key() const;
    bool is_merged() const { return run.starts_with(merged_prefix); }
    bool is_service() const { return run.starts_with(service_prefix); }
    // The name, or "merged" for a sum of sources whose names differ.
    std::string title() const;

    static constexpr std::string_view merged_prefix = "merged-";
    static constexpr std::string_view service_prefix = "service-";
};

struct Snapshot : Owned::SnapshotOf<Timer, Source> {
    // A snapshot that has just been read is the window since its run began.
    int64_t run_began_ms = 0;
    uint64_t window_start_ns = 0; // as an uptime
    uint64_t window_ns = 0;       // the divisor of rate and busy; 0 if it is not known
    uint64_t between_runs_ns = 0; // what `window_ns` leaves out, in a sum of one service's windows
    bool is_from_history = false; // so its histograms are coarse
    bool is_by_name = false;      // its rows were rolled up, so each stands at the top level

    // Defined out of line, so that the files that copy a snapshot do not each compile that code.
    Snapshot();
    Snapshot(const Snapshot &);
    Snapshot(Snapshot &&) noexcept;
    Snapshot &operator=(const Snapshot &);
    Snapshot &operator=(Snapshot &&) noexcept;
    ~Snapshot();
};

// A snapshot in the library's form, which format/ and service/ take. It points into the original.
class SnapshotView {
public:
    explicit SnapshotView(const Snapshot &snapshot);

    const stats::Snapshot &get() const { return view_; }

private:
    template <class View, class Value>
    void point(View &view, const Value &value);

    std::vector<std::shared_ptr<void>> lists_;
    stats::Snapshot view_;
};

// Gives one line, which ends in a newline.
std::string to_json(const Snapshot &snapshot);

} // namespace latmet::tool
