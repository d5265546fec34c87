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

void take_away(uint64_t &value, uint64_t earlier) {
    value = saturating_subtract(value, earlier);
}

void take_away(stats::Sum &value, const stats::Sum &earlier) {
    value = value - earlier;
}

void take_away(std::vector<stats::Bucket> &histogram, const std::vector<stats::Bucket> &earlier) {
    histogram.resize(stats::subtract(slice_of(histogram), slice_of(earlier), histogram.data()));
}

template <class Row>
void take_away_rows(std::vector<Row> &rows, const std::vector<Row> &earlier);

template <class Object>
void take_away_keys(Object &object, const Object &earlier) {
    stats::for_each_key(
        []<class Key, class Value>(Key, Value &value, const Value &before) {
            if constexpr (stats::HasKeys<Value>)
                take_away_keys(value, before);
            else if constexpr (Key::is(stats::by_path))
                take_away_rows(value, before);
            else if constexpr (Key::is(stats::summed))
                take_away(value, before);
            else if constexpr (Key::is(stats::events))
                value = new_calls(value, before);
        },
        object, earlier);
}

// Its histogram is the window's by now.
void take_away_totals(Timer &timer, const Timer &earlier) {
    timer.totals = stats::subtract(timer.totals, earlier.totals, slice_of(timer.histogram));
    if (timer.totals.count == 0)
        timer.histogram.clear();
    take_away(timer.busy_ns, earlier.busy_ns);
}

template <class Row>
void take_away_rows(std::vector<Row> &rows, const std::vector<Row> &earlier) {
    std::unordered_map<std::string_view, const Row *> index;
    for (const Row &row : earlier)
        index.emplace(row.path, &row);
    for (Row &row : rows) {
        const auto found = index.find(row.path);
        if (found == index.end())
            continue;
        take_away_keys(row, *found->second);
        if constexpr (std::is_same_v<Row, Timer>)
            take_away_totals(row, *found->second);
    }
}

} // namespace

Snapshot subtract(const Snapshot &later, const Snapshot &earlier) {
    Snapshot window = later;
    window.window_start_ns = earlier.uptime_ns;
    window.uptime_ns = window.window_ns = saturating_subtract(later.uptime_ns, earlier.uptime_ns);
    take_away_keys(window, earlier);
    return window;
}

} // namespace latmet::tool
