#include "tool/model/arithmetic.hpp"

#include "settings/rule.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <charconv>
#include <fmt/core.h>
#include <tuple>
#include <unordered_map>

namespace latmet::tool {
namespace {

// Each order is total, so that what survives a cut does not depend on the order of adding.
bool before(const LabelledCall &a, const LabelledCall &b) {
    return std::tie(b.ns, a.label) < std::tie(a.ns, b.label);
}

bool before(const OpenCall &a, const OpenCall &b) {
    return std::tie(b.age_ns, a.path, a.label, a.thread, a.stuck) <
           std::tie(a.age_ns, b.path, b.label, b.thread, b.stuck);
}

// The latest to end comes first.
bool before(const SlowCall &a, const SlowCall &b) {
    const int64_t a_end = a.began_ms + static_cast<int64_t>(a.ns / millisecond);
    const int64_t b_end = b.began_ms + static_cast<int64_t>(b.ns / millisecond);
    return std::tie(b_end, b.ns, a.path, a.label, a.thread) <
           std::tie(a_end, a.ns, b.path, b.label, b.thread);
}

template <class Call>
void keep_first(std::vector<Call> &calls, size_t most) {
    std::sort(calls.begin(), calls.end(),
              [](const Call &a, const Call &b) { return before(a, b); });
    calls.resize(std::min(calls.size(), most));
}

// It cuts only now and then, which keeps the cost of many small additions linear.
template <class Call>
void append(std::vector<Call> &calls, const std::vector<Call> &more, size_t most) {
    calls.insert(calls.end(), more.begin(), more.end());
    if (calls.size() > 4 * most)
        keep_first(calls, most);
}

template <class T>
void keep_if_equal(T &sum, const T &other) {
    if (sum != other)
        sum = T();
}

class Adder {
public:
    explicit Adder(Snapshot &sum) : sum_(sum) {}

    // `unseen` is the part of the sum's window that the snapshot misses, as a multiple of its own.
    void add(const Snapshot &snapshot, double unseen) {
        sum_.uptime_ns = std::max(sum_.uptime_ns, snapshot.uptime_ns);
        sum_.run_began_ms = std::min(sum_.run_began_ms, snapshot.run_began_ms);
        sum_.sources = saturating_add(sum_.sources, snapshot.sources);
        keep_if_equal(sum_.clock, snapshot.clock);
        keep_if_equal(sum_.source.name, snapshot.source.name);
        keep_if_equal(sum_.source.pid, snapshot.source.pid);
        keep_if_equal(sum_.source.host, snapshot.source.host);
        for (const Timer &timer : snapshot.timers)
            add(row_for(timer.path, sum_.timers, timer_index_), timer, unseen);
        for (const Counter &counter : snapshot.counters) {
            uint64_t &value = row_for(counter.path, sum_.counters, counter_index_).value;
            value = saturating_add(value, counter.value);
        }
        append(sum_.open, snapshot.open, stats::max_listed_open_calls);
        append(sum_.slow_calls, snapshot.slow_calls, stats::max_listed_slow_calls);
        for (const stats::HealthCount &count : stats::health_counts)
            sum_.health.*count.member =
                saturating_add(sum_.health.*count.member, snapshot.health.*count.member);
        sum_.health.memory_bytes =
            saturating_add(sum_.health.memory_bytes, snapshot.health.memory_bytes);
    }

    void finish() {
        for (Timer &timer : sum_.timers)
            keep_first(timer.slowest, settings::max_slowest);
        keep_first(sum_.open, stats::max_listed_open_calls);
        keep_first(sum_.slow_calls, stats::max_listed_slow_calls);
        std::reverse(sum_.slow_calls.begin(), sum_.slow_calls.end());
    }

private:
    using Index = std::unordered_map<std::string_view, size_t>;

    template <class Row>
    static Row &row_for(const std::string &path, std::vector<Row> &rows, Index &index) {
        const auto [place, is_new] = index.try_emplace(path, rows.size());
        if (is_new)
            rows.emplace_back().path = path;
        return rows[place->second];
    }

    void add(Timer &sum, const Timer &timer, double unseen) {
        sum.totals = stats::add(sum.totals, timer.totals);
        sum.open_count = saturating_add(sum.open_count, timer.open_count);
        sum.open_ns += timer.open_ns;
        sum.oldest_open_ns = std::max(sum.oldest_open_ns, timer.oldest_open_ns);
        sum.busy_ns += timer.busy_ns;
        sum.unseen_count += unseen * static_cast<double>(timer.totals.count);
        sum.unseen_busy_ns += unseen * timer.busy_ns.to_double();
        buckets_.resize(std::max(buckets_.size(), sum.histogram.size() + timer.histogram.size()));
        const size_t size =
            stats::add(slice_of(sum.histogram), slice_of(timer.histogram), buckets_.data());
        sum.histogram.assign(buckets_.data(), buckets_.data() + size);
        append(sum.slowest, timer.slowest, settings::max_slowest);
    }

    Snapshot &sum_;
    Index timer_index_;
    Index counter_index_;
    std::vector<stats::Bucket> buckets_;
};

// These numbers are summed to name a merged run, so the same parts give the same name however they
// were grouped. Windows of one run that start apart are different parts.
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

// How long `run` had lived when `other`, which ended no later, did so.
uint64_t overlap_ns(const Snapshot &run, const Snapshot &other) {
    const auto later_ms = static_cast<uint64_t>(run.time_ms - other.time_ms);
    return saturating_subtract(saturating_add(run.window_start_ns, run.window_ns),
                               stats::multiply(later_ms, millisecond).saturated());
}

// The longest that the windows come to along a line of runs, each less the time that it shared
// with the one before. Workers that lived together all along so have one window between them,
// whenever each of them publishes.
uint64_t joint_window_ns(const std::vector<Snapshot> &snapshots) {
    std::vector<const Snapshot *> runs;
    for (const Snapshot &snapshot : snapshots) {
        if (snapshot.window_ns == 0 && snapshot.source.is_merged())
            return 0;
        runs.push_back(&snapshot);
    }
    std::sort(runs.begin(), runs.end(),
              [](const Snapshot *a, const Snapshot *b) { return a->time_ms < b->time_ms; });
    std::vector<uint64_t> longest{0}; // over the first so many runs
    for (auto run = runs.begin(); run != runs.end(); ++run) {
        const auto still_alive =
            std::partition_point(runs.begin(), run, [&](const Snapshot *other) {
                return other->time_ms <= (*run)->run_began_ms && other->time_ms < (*run)->time_ms;
            });
        auto up_to = longest.begin() + (still_alive - runs.begin());
        uint64_t earlier_ns = *up_to;
        for (auto other = still_alive; other != run; ++other)
            earlier_ns =
                std::max(earlier_ns, saturating_subtract(*++up_to, overlap_ns(**run, **other)));
        longest.push_back(std::max(longest.back(), saturating_add(earlier_ns, (*run)->window_ns)));
    }
    return longest.back();
}

// A run that lived through all of the sum's window may have a shorter one, since a window begins
// and ends with a snapshot. It was alive at the end if its next snapshot was not yet overdue.
double unseen_share(const Snapshot &run, const Snapshot &sum) {
    const auto silent_ms = static_cast<uint64_t>(sum.time_ms - run.time_ms);
    const uint64_t period_ms = run.period_ns / millisecond;
    if (run.window_start_ns == 0 || run.window_ns == 0 || silent_ms > period_ms + period_ms / 4)
        return 0;
    return static_cast<double>(saturating_subtract(sum.window_ns, run.window_ns)) /
           static_cast<double>(run.window_ns);
}

} // namespace

Snapshot add(const std::vector<Snapshot> &snapshots) {
    Snapshot sum;
    sum.sources = 0;
    if (snapshots.empty())
        return sum;
    const Snapshot &first = snapshots.front();
    if (snapshots.size() == 1 && first.window_start_ns == 0)
        return first;
    sum.clock = first.clock;
    sum.source = first.source;
    sum.run_began_ms = first.run_began_ms;
    sum.window_ns = joint_window_ns(snapshots);
    for (const Snapshot &snapshot : snapshots)
        sum.time_ms = std::max(sum.time_ms, snapshot.time_ms);
    Adder adder(sum);
    uint64_t run_number = 0;
    for (const Snapshot &snapshot : snapshots) {
        adder.add(snapshot, unseen_share(snapshot, sum));
        run_number += number_of_part(snapshot);
    }
    adder.finish();
    sum.source.run = fmt::format("{}{:016x}", Source::merged_prefix, run_number);
    return sum;
}

} // namespace latmet::tool
