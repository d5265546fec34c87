#pragma once

#include "format/output.hpp"
#include "stats/snapshot.hpp"

namespace latmet::format {

// The text form, for people. Gives false, having written nothing, if there is no memory for it.
bool write_report(Output &out, const stats::Snapshot &snapshot, Allocator scratch);

// Rows whose percentiles are worse than usual. It is written as a sentence that says why.
struct RoughRows {
    uint64_t count = 0;
    Text first_path;
    double worst_error = 0;

    // Any other row is ignored.
    void add(Text path, double percentile_error);
};

Output &operator<<(Output &out, const RoughRows &rows);

} // namespace latmet::format
