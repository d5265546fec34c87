// Windows gathered into a bounded number of intervals, for an export's plots over time.
#pragma once

#include "tool/model/snapshot.hpp"

#include <map>

namespace latmet::tool {

class History {
public:
    struct Interval {
        int64_t begin_ms = 0;
        int64_t end_ms = 0;
        Snapshot calls; // only the timers that finished a call
    };

    // In any order, and of any run.
    void add(Snapshot window);

    // Whether it reaches back to that time.
    bool covers(int64_t time_ms) const;
    // In the order of time. They do not overlap.
    std::vector<Interval> intervals() const;

private:
    void put(Interval interval);

    // A window goes to the slot in which it ends. The slots start as long as the first window, and
    // double whenever there are too many.
    std::map<int64_t, Interval> slots_;
    int64_t origin_ms_ = 0;
    int64_t slot_ms_ = 0;
};

} // namespace latmet::tool
