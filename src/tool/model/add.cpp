#include "tool/model/arithmetic.hpp"

#include "settings/rule.hpp"
#include "tool/base/fmt.hpp"
#include "tool/base/text.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <unordered_map>
#include <utility>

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

// How many of a list a sum keeps, or 0 for all.
template <class Item>
constexpr size_t most_kept = 0;
template <>
constexpr size_t most_kept<LabelledCall> = settings::max_slowest;
template <>
constexpr size_t most_kept<OpenCall> = stats::max_listed_open_calls;
template <>
constexpr size_t most_kept<SlowCall> = stats::max_listed_slow_calls;

template <class Call>
void keep_first(std::vector<Call> &calls) {
    std::sort(calls.begin(), calls.end(),
              [](const Call &a, const Call &b) { return before(a, b); });
    calls.resize(std::min(calls.size(), most_kept<Call>));
}

void add_to(uint64_t &sum, uint64_t part) {
    sum = saturating_add(sum, part);
}

void add_to(stats::Sum &sum, const stats::Sum &part) {
    sum += part;
}

void add_to(std::vector<stats::Bucket> &sum, const std::vector<stats::Bucket> &part) {
    thread_local std::vector<stats::Bucket> buckets;
    buckets.resize(std::max(buckets.size(), sum.size() + part.size()));
    const size_t size = stats::add(slice_of(sum), slice_of(part), buckets.data());
    sum.assign(buckets.data(), buckets.data() + size);
}

template <class Item>
void add_to(std::vector<Item> &sum, const std::vector<Item> &part) {
    sum.insert(sum.end(), part.begin(), part.end());
    // It cuts only now and then, which keeps the cost of many small additions linear.
    if constexpr (most_kept<Item> != 0) {
        if (sum.size() > 4 * most_kept<Item>)
            keep_first(sum);
    }
}

class Adder {
public:
    explicit Adder(Snapshot &sum) : sum_(sum) {}

    // `unseen` is the part of the sum's window that the snapshot misses, as a multiple of its own.
    void add(const Snapshot &snapshot, double unseen) {
        unseen_ = unseen;
        add_keys(sum_, snapshot, std::exchange(is_empty_, false));
        sum_.run_began_ms = std::min(sum_.run_began_ms, snapshot.run_began_ms);
    }

    void finish() {
        for (Timer &timer : sum_.timers)
            keep_first(timer.slowest);
        keep_first(sum_.open);
        keep_first(sum_.slow_calls);
        std::reverse(sum_.slow_calls.begin(), sum_.slow_calls.end());
    }

private:
    template <class Object>
    void add_keys(Object &sum, const Object &part, bool is_first) {
        stats::for_each_key(
            [&](auto key, auto &to, const auto &from) { this->add_key(key, to, from, is_first); },
            sum, part);
    }

    template <class Key, class Value>
    void add_key(Key, Value &sum, const Value &part, bool is_first) {
        if constexpr (stats::HasKeys<Value>)
            add_keys(sum, part, is_first);
        else if constexpr (Key::is(stats::by_path))
            add_rows(sum, part);
        else if constexpr (Key::is(stats::summed | stats::gauge | stats::events))
            add_to(sum, part);
        else if constexpr (Key::is(stats::largest))
            sum = std::max(sum, part);
        else if constexpr (Key::is(stats::common))
            sum = is_first || sum == part ? part : Value();
    }

    template <class Row>
    void add_rows(std::vector<Row> &sums, const std::vector<Row> &rows) {
        auto &index = indexes_[&sums];
        for (const Row &row : rows) {
            const auto [place, is_new] = index.try_emplace(row.path, sums.size());
            if (is_new)
                sums.emplace_back().path = row.path;
            add_keys(sums[place->second], row, is_new);
            if constexpr (std::is_same_v<Row, Timer>)
                add_totals(sums[place->second], row);
        }
    }

    void add_totals(Timer &sum, const Timer &timer) const {
        sum.totals = stats::add(sum.totals, timer.totals);
        sum.busy_ns += timer.busy_ns;
        sum.unseen_count += timer.unseen_count + unseen_ * static_cast<double>(timer.totals.count);
        sum.unseen_busy_ns += timer.unseen_busy_ns + unseen_ * timer.busy_ns.to_double();
    }

    Snapshot &sum_;
    bool is_empty_ = true;
    double unseen_ = 0;
    // For each list of the sum, where each path is in it.
    std::unordered_map<const void *, std::unordered_map<std::string_view, size_t>> indexes_;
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

std::vector<Timer> add_equal_paths(const std::vector<Timer> &timers) {
    Snapshot whole;
    whole.timers = timers;
    Snapshot sum;
    Adder adder(sum);
    adder.add(whole, 0);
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
