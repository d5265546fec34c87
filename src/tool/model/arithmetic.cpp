#include "tool/model/arithmetic.hpp"

#include "stats/arithmetic.hpp"
#include "tool/base/arena.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <charconv>
#include <span>

namespace latmet::tool {
namespace {

using SnapshotAdder = stats::Adder<Owned, Snapshot>;

// `unseen` is the part of the sum's window that the snapshot misses, as a multiple of its own.
void add_part(SnapshotAdder &adder, const Snapshot &part, double unseen) {
    adder.add(part, true, [unseen](Timer &sum, const Timer &timer) {
        sum.busy_ns += timer.busy_ns;
        sum.unseen_count += timer.unseen_count + unseen * static_cast<double>(timer.totals.count);
        sum.unseen_busy_ns += timer.unseen_busy_ns + unseen * timer.busy_ns.to_double();
    });
}

// A merged run is named by the sum of these numbers, so the same parts give the same name however
// they were grouped. Two windows of one run are different parts if they start at different times.
uint64_t number_of_part(const Snapshot &part) {
    const std::string &run = part.source.run;
    uint64_t number = 0;
    if (part.source.is_merged() && part.window_start_ns == 0 &&
        std::from_chars(run.data() + Source::merged_prefix.size(), run.data() + run.size(), number,
                        16)
                .ec == std::errc())
        return number;
    const std::string identity = part.source.key() + '\0' + std::to_string(part.window_start_ns);
    const uint32_t low = hash_of(text_of(identity));
    return uint64_t{hash_of(text_of(identity), low)} << 32 | low;
}

// The time from one snapshot to another, which is no earlier.
uint64_t ns_after(const Snapshot &later, const Snapshot &earlier) {
    return stats::multiply(static_cast<uint64_t>(later.time_ms - earlier.time_ms), millisecond)
        .saturated();
}

// How long `run` had lived at the time of `other`, which is no later than its own.
uint64_t overlap_ns(const Snapshot &run, const Snapshot &other) {
    return saturating_subtract(saturating_add(run.window_start_ns, run.window_ns),
                               ns_after(run, other));
}

// The time that the windows cover together. Windows that follow each other are laid end to end,
// less any time that a run shared with the one before it, and the longest such chain is the answer.
// So workers that lived side by side have one window between them, whenever each one publishes.
uint64_t joint_window_ns(const std::vector<Snapshot> &snapshots) {
    std::vector<const Snapshot *> runs;
    for (const Snapshot &snapshot : snapshots) {
        if (snapshot.window_ns == 0 && snapshot.source.is_merged())
            return 0;
        runs.push_back(&snapshot);
    }
    std::sort(runs.begin(), runs.end(),
              [](const Snapshot *a, const Snapshot *b) { return a->time_ms < b->time_ms; });
    std::vector<uint64_t> longest{0}; // [n] is the longest chain among the first n runs
    // The runs whose chain has been idle for less time than that of any later run. Of the runs that
    // overlap a new one, the first of these gives it the longest chain, so no other need be tried.
    std::vector<size_t> busiest;
    for (size_t i = 0; i < runs.size(); i++) {
        const Snapshot &run = *runs[i];
        const auto is_apart = [&](const Snapshot *other) {
            return (other->time_ms <= run.run_began_ms && other->time_ms < run.time_ms) ||
                   overlap_ns(run, *other) == 0;
        };
        const std::span earlier = std::span(runs).first(i);
        const auto apart =
            static_cast<size_t>(std::ranges::partition_point(earlier, is_apart) - earlier.begin());
        uint64_t earlier_ns = longest[apart];
        if (const auto best = std::ranges::lower_bound(busiest, apart); best != busiest.end())
            earlier_ns = std::max(
                earlier_ns, saturating_subtract(longest[*best + 1], overlap_ns(run, *runs[*best])));
        longest.push_back(std::max(longest.back(), saturating_add(earlier_ns, run.window_ns)));
        while (!busiest.empty() &&
               longest.back() - longest[busiest.back() + 1] >= ns_after(run, *runs[busiest.back()]))
            busiest.pop_back();
        busiest.push_back(i);
    }
    return longest.back();
}

// A window begins and ends with a snapshot, so a run that lived through all of the sum's window may
// have a shorter one. Gives the missing time as a multiple of the run's window. The run counts as
// alive at the end if its next snapshot was not yet overdue.
double unseen_fraction(const Snapshot &run, const Snapshot &sum) {
    const auto silent_ms = static_cast<uint64_t>(sum.time_ms - run.time_ms);
    const uint64_t period_ms = run.period_ns / millisecond;
    if (run.window_start_ns == 0 || run.window_ns == 0 || silent_ms > period_ms + period_ms / 4)
        return 0;
    return static_cast<double>(saturating_subtract(sum.window_ns, run.window_ns)) /
           static_cast<double>(run.window_ns);
}

// Less than a second counts as none.
uint64_t time_between_runs(const std::vector<Snapshot> &parts, const Snapshot &sum) {
    uint64_t span_ns = 0;
    for (const Snapshot &part : parts) {
        if (!part.source.is_service() || part.source.name != parts.front().source.name)
            return 0;
        span_ns = std::max(span_ns, saturating_add(ns_after(sum, part), part.window_ns));
    }
    const uint64_t between_ns = saturating_subtract(span_ns, sum.window_ns);
    return between_ns >= second ? between_ns : 0;
}

} // namespace

std::vector<Timer> add_equal_paths(const std::vector<Timer> &timers) {
    Snapshot whole;
    whole.timers = timers;
    Snapshot sum;
    Arena memory;
    SnapshotAdder adder(sum, memory.allocator());
    add_part(adder, whole, 0);
    adder.finish();
    return std::move(sum.timers);
}

Snapshot add(const std::vector<Snapshot> &snapshots) {
    Snapshot sum;
    sum.sources = 0;
    if (snapshots.empty())
        return sum;
    const Snapshot &first = snapshots.front();
    if (snapshots.size() == 1 && first.window_start_ns == 0)
        return first;
    sum.run_began_ms = first.run_began_ms;
    sum.is_by_name = first.is_by_name;
    sum.is_from_history = std::any_of(snapshots.begin(), snapshots.end(),
                                      [](const Snapshot &part) { return part.is_from_history; });
    sum.window_ns = joint_window_ns(snapshots);
    for (const Snapshot &snapshot : snapshots)
        sum.time_ms = std::max(sum.time_ms, snapshot.time_ms);
    sum.between_runs_ns = time_between_runs(snapshots, sum);
    Arena memory;
    SnapshotAdder adder(sum, memory.allocator());
    uint64_t run_number = 0;
    for (const Snapshot &snapshot : snapshots) {
        add_part(adder, snapshot, unseen_fraction(snapshot, sum));
        sum.run_began_ms = std::min(sum.run_began_ms, snapshot.run_began_ms);
        run_number += number_of_part(snapshot);
    }
    adder.finish();
    sum.source.run = fmt::format("{}{:016x}", Source::merged_prefix, run_number);
    return sum;
}

Snapshot subtract(const Snapshot &later, const Snapshot &earlier) {
    Snapshot window = later;
    Arena memory;
    stats::Subtractor<Owned>(memory.allocator())
        .subtract(window, earlier, [](Timer &timer, const Timer &before) {
            timer.busy_ns = timer.busy_ns - before.busy_ns;
            // The histogram may have calls that ended while the snapshot was being taken.
            if (timer.totals.count == 0)
                timer.histogram.clear();
        });
    window.window_start_ns = earlier.uptime_ns;
    window.window_ns = window.uptime_ns;
    return window;
}

} // namespace latmet::tool
