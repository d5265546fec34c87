// Each row's figures over time, for plots and sparklines.
#pragma once

#include "tool/model/snapshot.hpp"

#include <span>
#include <unordered_map>

namespace latmet::tool {

class Trend {
public:
    struct Interval {
        int64_t begin_ms = 0;
        int64_t end_ms = 0;
    };

    // One row's figures in one interval. A row has samples only for the intervals in which one of
    // its calls ended. The members are small, since there may be a million samples.
    struct Sample {
        uint32_t interval = 0; // an index into intervals()
        float count = 0;
        float self_ns = 0;
        float p50_ns = 0;
        float p90_ns = 0;
        float p99_ns = 0;
    };

    using Rows = std::unordered_map<std::string, std::vector<Sample>>;

    // Intervals must be added in the order of time.
    void add(Interval interval, const Snapshot &window);
    // Takes the interval from the window's own time and length.
    void add(const Snapshot &window);
    void keep_latest(size_t count);
    void forget_before(int64_t time_ms);
    void drop_last();

    const std::vector<Interval> &intervals() const { return intervals_; }
    const Rows &rows() const { return rows_; }
    std::span<const Sample> samples_of(std::string_view path) const;

private:
    std::vector<Interval> intervals_;
    Rows rows_;
};

} // namespace latmet::tool
