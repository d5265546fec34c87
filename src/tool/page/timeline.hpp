// Gathers any number of windows into a bounded number of slots, for an export's plots.
#pragma once

#include "tool/view/trend.hpp"

#include <map>

namespace latmet::tool::page {

// Each window has a slot of its own until there are too many, and then neighbours are merged. The
// five minutes before the end, a gap or the end of a stall keep steps of 10 s, since those minutes
// are what the reader has come to see.
class Timeline {
public:
    // Windows may come in any order, and from any run.
    void add(Snapshot window);
    bool reaches_back_to(int64_t time_ms) const;
    // Call this after the last window.
    Trend finish();

private:
    struct Slot {
        int64_t begin_ms = 0;
        int64_t end_ms = 0;
        bool has_stuck_call = false;
        Snapshot calls; // only the timers that finished a call

        int64_t length_ms() const { return end_ms - begin_ms; }
        // Takes the other slot's calls, but not its time.
        void take(Slot &&other);
    };

    void insert(Slot added);
    std::vector<int64_t> latest_breaks() const;
    void merge_neighbours();

    std::map<int64_t, Slot> slots_; // by their ends; no two overlap
    int64_t step_ms_ = 0;           // the length of a merged slot; 0 until there are too many
};

} // namespace latmet::tool::page
