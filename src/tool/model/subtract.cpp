#include "tool/model/arithmetic.hpp"

#include "tool/base/text.hpp"

#include <set>
#include <tuple>
#include <unordered_map>

namespace latmet::tool {
namespace {

auto identity_of(const LabelledCall &call) {
    return std::tuple(call.ns, std::string_view(call.label));
}

auto identity_of(const SlowCall &call) {
    return std::tuple(call.began_ms, call.ns, call.thread, std::string_view(call.path),
                      std::string_view(call.label));
}

template <class Call>
std::vector<Call> new_calls(const std::vector<Call> &later, const std::vector<Call> &earlier) {
    std::multiset<decltype(identity_of(Call()))> known;
    for (const Call &call : earlier)
        known.insert(identity_of(call));
    std::vector<Call> calls;
    for (const Call &call : later) {
        if (known.extract(identity_of(call)).empty())
            calls.push_back(call);
    }
    return calls;
}

void take_away(Timer &timer, const Timer &earlier) {
    std::vector<stats::Bucket> window(timer.histogram.size());
    window.resize(
        stats::subtract(slice_of(timer.histogram), slice_of(earlier.histogram), window.data()));
    timer.totals = stats::subtract(timer.totals, earlier.totals, slice_of(window));
    if (timer.totals.count == 0)
        window.clear();
    timer.histogram = std::move(window);
    timer.slowest = new_calls(timer.slowest, earlier.slowest);
    timer.busy_ns = timer.busy_ns - earlier.busy_ns;
}

void take_away(Counter &counter, const Counter &earlier) {
    counter.value = saturating_subtract(counter.value, earlier.value);
}

template <class Row>
void take_away(std::vector<Row> &rows, const std::vector<Row> &earlier) {
    std::unordered_map<std::string_view, const Row *> index;
    for (const Row &row : earlier)
        index.emplace(row.path, &row);
    for (Row &row : rows) {
        if (const auto found = index.find(row.path); found != index.end())
            take_away(row, *found->second);
    }
}

} // namespace

Snapshot subtract(const Snapshot &later, const Snapshot &earlier) {
    Snapshot window = later;
    window.window_start_ns = earlier.uptime_ns;
    window.uptime_ns = window.window_ns = saturating_subtract(later.uptime_ns, earlier.uptime_ns);
    take_away(window.timers, earlier.timers);
    take_away(window.counters, earlier.counters);
    window.slow_calls = new_calls(later.slow_calls, earlier.slow_calls);
    for (const stats::HealthCount &count : stats::health_counts)
        window.health.*count.member =
            saturating_subtract(later.health.*count.member, earlier.health.*count.member);
    return window;
}

} // namespace latmet::tool
