#include "tool/page/timeline.hpp"

#include "tool/model/arithmetic.hpp"

#include <algorithm>
#include <utility>

namespace latmet::tool::page {
namespace {

constexpr size_t most_slots = 320;
// Merging goes on down to this many slots, so that it is not needed again at once.
constexpr size_t slots_after_merging = 280;

constexpr int64_t fine_step_ms = 10000;
constexpr int64_t fine_stretch_ms = 300000;
// Their fine slots must be fewer than slots_after_merging.
constexpr size_t most_breaks = 4;

} // namespace

void Timeline::Slot::take(Slot &&other) {
    has_stuck_call = has_stuck_call || other.has_stuck_call;
    calls = tool::add({std::move(calls), std::move(other.calls)});
}

void Timeline::add(Snapshot window) {
    const auto length_ms = static_cast<int64_t>(window.window_ns / millisecond);
    Slot slot{std::max<int64_t>(window.time_ms - length_ms, 0),
              window.time_ms,
              std::ranges::any_of(window.open, &OpenCall::stuck),
              {}};
    if (slot.length_ms() <= 0)
        return;
    for (Timer &timer : window.timers) {
        timer.slowest.clear();
        if (timer.totals.count != 0)
            slot.calls.timers.push_back(std::move(timer));
    }
    insert(std::move(slot));
    if (slots_.size() <= most_slots)
        return;
    if (step_ms_ == 0) {
        std::vector<int64_t> lengths_ms;
        for (const auto &[end_ms, each] : slots_)
            lengths_ms.push_back(each.length_ms());
        std::ranges::sort(lengths_ms);
        step_ms_ = lengths_ms[lengths_ms.size() / 2];
    }
    for (merge_neighbours(); slots_.size() > slots_after_merging; merge_neighbours())
        step_ms_ *= 2;
}

// Runs that lived at the same time have windows that overlap. A window that other slots mostly
// cover joins one of them. Any other window gets a slot, and takes in the slots that lie inside it.
void Timeline::insert(Slot added) {
    auto first = slots_.upper_bound(added.begin_ms);
    auto end = slots_.upper_bound(added.end_ms);
    const auto earlier = first;
    int64_t earlier_overlap_ms = 0;
    int64_t later_overlap_ms = 0;
    if (end != slots_.end())
        later_overlap_ms = std::max<int64_t>(added.end_ms - end->second.begin_ms, 0);
    if (first != end && first->second.begin_ms < added.begin_ms)
        earlier_overlap_ms = first++->second.end_ms - added.begin_ms;
    if (2 * (earlier_overlap_ms + later_overlap_ms) > added.length_ms())
        return (earlier_overlap_ms > later_overlap_ms ? earlier : end)
            ->second.take(std::move(added));

    added.begin_ms += earlier_overlap_ms;
    added.end_ms -= later_overlap_ms;
    for (; first != end; first = slots_.erase(first))
        added.take(std::move(first->second));
    const int64_t end_ms = added.end_ms;
    slots_.emplace(end_ms, std::move(added));
}

// The latest times at which fine slots end in something that a reader would ask about.
std::vector<int64_t> Timeline::latest_breaks() const {
    std::vector<int64_t> breaks_ms;
    const Slot *next = nullptr;
    for (auto each = slots_.rbegin(); each != slots_.rend() && breaks_ms.size() < most_breaks;
         ++each) {
        const Slot &slot = each->second;
        // A service that was down has a gap, or else one long window.
        const bool stops = next == nullptr || next->begin_ms > slot.end_ms + clock_slack_ms ||
                           next->length_ms() > 3 * fine_step_ms;
        const bool stall_ends = next != nullptr && slot.has_stuck_call && !next->has_stuck_call;
        const bool is_covered =
            !breaks_ms.empty() && breaks_ms.back() - slot.end_ms < fine_stretch_ms / 2;
        if ((stops || stall_ends) && !is_covered && slot.length_ms() < 2 * fine_step_ms)
            breaks_ms.push_back(slot.end_ms);
        next = &slot;
    }
    return breaks_ms;
}

void Timeline::merge_neighbours() {
    const std::vector<int64_t> breaks_ms = latest_breaks();
    const auto step_for = [&](const Slot &slot) {
        const bool is_fine = std::ranges::any_of(breaks_ms, [&](int64_t break_ms) {
            return slot.end_ms <= break_ms && slot.end_ms > break_ms - fine_stretch_ms;
        });
        return is_fine ? std::min(step_ms_, fine_step_ms) : step_ms_;
    };
    std::vector<Slot> merged;
    for (auto &[end_ms, slot] : std::exchange(slots_, {})) {
        const int64_t middle_ms = slot.begin_ms + slot.length_ms() / 2;
        if (merged.empty() || step_for(merged.back()) != step_for(slot) ||
            middle_ms - merged.back().begin_ms > step_for(slot)) {
            merged.push_back(std::move(slot));
        } else {
            merged.back().end_ms = end_ms;
            merged.back().take(std::move(slot));
        }
    }
    for (Slot &slot : merged) {
        const int64_t end_ms = slot.end_ms;
        slots_.emplace(end_ms, std::move(slot));
    }
}

bool Timeline::reaches_back_to(int64_t time_ms) const {
    return !slots_.empty() && slots_.begin()->second.begin_ms <= time_ms;
}

Trend Timeline::finish() {
    // The latest windows are still as they came, and would look noisier than the rest.
    if (step_ms_ != 0)
        merge_neighbours();
    Trend trend;
    for (const auto &[end_ms, slot] : slots_) {
        const std::vector<Trend::Interval> &earlier = trend.intervals();
        const bool adjoins =
            !earlier.empty() && slot.begin_ms <= earlier.back().end_ms + clock_slack_ms;
        trend.add({adjoins ? earlier.back().end_ms : slot.begin_ms, end_ms}, slot.calls);
    }
    return trend;
}

} // namespace latmet::tool::page
