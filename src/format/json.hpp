// Writes a snapshot as JSON, in the format of latmet-snapshot(5).
#pragma once

#include "format/output.hpp"
#include "stats/snapshot.hpp"

namespace latmet::format {

// The output is a single line, with its newline.
void write_json(Output &out, const stats::Snapshot &snapshot);

} // namespace latmet::format
