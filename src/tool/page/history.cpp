#include "tool/page/history.hpp"

#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool {
namespace {

// About one for each two pixels of a plot.
constexpr size_t most_slots = 320;

} // namespace

void History::add(Snapshot window) {
    const auto length_ms = static_cast<int64_t>(window.window_ns / millisecond);
    if (length_ms == 0)
        return;
    if (slots_.empty()) {
        slot_ms_ = length_ms;
        // Later windows then end near the middles of slots, where jitter moves none to a neighbour.
        origin_ms_ = window.time_ms % slot_ms_ - slot_ms_ - slot_ms_ / 2;
    }
    Interval interval{std::max<int64_t>(window.time_ms - length_ms, 0), window.time_ms, {}};
    for (Timer &timer : window.timers) {
        timer.slowest.clear();
        if (timer.totals.count != 0)
            interval.calls.timers.push_back(std::move(timer));
    }
    put(std::move(interval));
    while (slots_.size() > most_slots) {
        slot_ms_ *= 2;
        for (auto &slot : std::exchange(slots_, {}))
            put(std::move(slot.second));
    }
}

void History::put(Interval interval) {
    const int64_t number = (interval.end_ms - origin_ms_) / slot_ms_;
    const auto place = slots_.find(number);
    if (place == slots_.end()) {
        slots_.emplace(number, std::move(interval));
        return;
    }
    Interval &slot = place->second;
    slot.begin_ms = std::min(slot.begin_ms, interval.begin_ms);
    slot.end_ms = std::max(slot.end_ms, interval.end_ms);
    slot.calls = tool::add({std::move(slot.calls), std::move(interval.calls)});
}

bool History::covers(int64_t time_ms) const {
    return !slots_.empty() && slots_.begin()->second.begin_ms <= time_ms;
}

std::vector<History::Interval> History::intervals() const {
    // Lengths come from one clock and ends from another, so neighbours miss by a little.
    constexpr int64_t slack_ms = 5;
    std::vector<Interval> result;
    for (const auto &slot : slots_) {
        Interval interval = slot.second;
        if (!result.empty() && interval.begin_ms <= result.back().end_ms + slack_ms)
            interval.begin_ms = result.back().end_ms;
        result.push_back(std::move(interval));
    }
    return result;
}

} // namespace latmet::tool
