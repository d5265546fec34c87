#include "tool/view/trend.hpp"

#include "tool/base/text.hpp"

#include <algorithm>

namespace latmet::tool {

void Trend::add(Interval interval, const Snapshot &window) {
    for (const Timer &timer : window.timers) {
        if (timer.totals.count == 0 || timer.histogram.empty())
            continue;
        const auto percentile = [&](unsigned thousandths) {
            return static_cast<float>(
                stats::percentile(timer.totals, slice_of(timer.histogram), thousandths));
        };
        rows_[timer.path].push_back({static_cast<uint32_t>(intervals_.size()),
                                     static_cast<float>(timer.totals.count),
                                     static_cast<float>(timer.totals.self_ns.to_double()),
                                     percentile(500), percentile(900), percentile(990)});
    }
    intervals_.push_back(interval);
}

void Trend::add(const Snapshot &window) {
    const auto length_ms = static_cast<int64_t>(window.window_ns / millisecond);
    int64_t begin_ms = window.time_ms - length_ms;
    // A window's length comes from the monotonic clock and its end from the wall clock, so
    // neighbours do not quite meet. Close such a gap, or overlap.
    if (!intervals_.empty() && begin_ms <= intervals_.back().end_ms + length_ms / 2)
        begin_ms = intervals_.back().end_ms;
    if (begin_ms < window.time_ms)
        add({begin_ms, window.time_ms}, window);
}

void Trend::keep_latest(size_t count) {
    if (intervals_.size() <= count)
        return;
    const auto dropped = static_cast<uint32_t>(intervals_.size() - count);
    intervals_.erase(intervals_.begin(), intervals_.begin() + dropped);
    for (auto &[path, samples] : rows_) {
        std::erase_if(samples, [&](const Sample &sample) { return sample.interval < dropped; });
        for (Sample &sample : samples)
            sample.interval -= dropped;
    }
    std::erase_if(rows_, [](const auto &row) { return row.second.empty(); });
}

void Trend::forget_before(int64_t time_ms) {
    keep_latest(static_cast<size_t>(std::ranges::count_if(
        intervals_, [&](const Interval &interval) { return interval.end_ms > time_ms; })));
}

void Trend::drop_last() {
    if (intervals_.empty())
        return;
    intervals_.pop_back();
    for (auto &[path, samples] : rows_) {
        if (!samples.empty() && samples.back().interval == intervals_.size())
            samples.pop_back();
    }
}

std::span<const Trend::Sample> Trend::samples_of(std::string_view path) const {
    const auto row = rows_.find(std::string(path));
    return row != rows_.end() ? row->second : std::span<const Sample>();
}

} // namespace latmet::tool
