// The snapshot of stats/snapshot.hpp, owning its memory, and what the command knows besides. A
// window and a sum are snapshots too.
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

struct Timer : Owned::Timer {
    // Not saved: the time spent inside the window, by open calls too.
    stats::Sum busy_ns;
    // Not saved: what the runs of a sum would have done, at their own pace, in the part of its
    // window that they lived through and their snapshots miss. Only rate and busy take it in.
    double unseen_count = 0;
    double unseen_busy_ns = 0;
};

struct Source : Owned::Source {
    // Equal for the snapshots of one run.
    std::string key() const;
    bool is_merged() const { return run.starts_with(merged_prefix); }
    bool is_service() const { return run.starts_with(service_prefix); }
    // Its name, or a word for sources whose names differ.
    std::string title() const;

    static constexpr std::string_view merged_prefix = "merged-";
    static constexpr std::string_view service_prefix = "service-";
};

struct Snapshot : Owned::Snapshot<Timer, Source> {
    // Not saved. A snapshot as it was read is the window since its run began.
    int64_t run_began_ms = 0;
    uint64_t window_start_ns = 0; // as an uptime
    uint64_t window_ns = 0;       // what rate and busy are over; 0 if it is not known
    bool is_from_history = false; // which is why its percentiles are rough
    bool is_by_name = false;      // its rows were rolled up, so each stands at the top level

    // Defined out of line, so that the files that copy a snapshot do not each compile that code.
    Snapshot();
    Snapshot(const Snapshot &);
    Snapshot(Snapshot &&) noexcept;
    Snapshot &operator=(const Snapshot &);
    Snapshot &operator=(Snapshot &&) noexcept;
    ~Snapshot();
};

// The form that stats/ and format/ take. It points into the snapshot.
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

// One line, with its line end.
std::string to_json(const Snapshot &snapshot);

} // namespace latmet::tool
