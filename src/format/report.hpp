// Writes a snapshot as a table for people: LATMET_TEXT, and the default form of the exit report.
#pragma once

#include "format/output.hpp"
#include "stats/snapshot.hpp"

namespace latmet::format {

// Returns false, having written nothing, if `scratch` has no memory.
bool write_report(Output &out, const stats::Snapshot &snapshot, Allocator scratch);

// Counts the rows whose percentiles are less accurate than usual. `<<` writes a sentence about
// them, with the remedy.
struct InaccurateRows {
    uint64_t count = 0;
    Text first_path;
    double worst_error = 0;

    // Ignores a row of the usual accuracy.
    void add(Text path, double percentile_error);
};

Output &operator<<(Output &out, const InaccurateRows &rows);

} // namespace latmet::format
