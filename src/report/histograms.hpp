// Reads a row's histograms so that they hold exactly as many calls as its totals count.
//
// Other threads go on recording, so the two cannot be read at one instant. A surplus would not
// always be harmless: a process that changes its user subtracts its last snapshot from all later
// ones, whose histograms would then be short for good.
//
// So the histograms are read before the totals. If calls have ended in between, the histograms are
// read again, and the missing number is drawn in proportion from the calls that are new. The result
// lies between two true readings, so no bucket ever falls from one snapshot to the next.
#pragma once

#include "store/row.hpp"

namespace latmet::report {

struct HistogramReader {
    store::HistogramRoom &room;
    Allocator allocator;

    // Call the first before reading the row's totals into `timer`, and the second afterwards. They
    // return false if there is no memory.
    bool read(store::Row &row, stats::Timer &timer) const;
    bool catch_up(store::Row &row, stats::Timer &timer) const;
};

} // namespace latmet::report
