#pragma once

#include "format/output.hpp"
#include "stats/snapshot.hpp"

namespace latmet::format {

// One line, with its line end, as latmet-snapshot(5) describes.
void write_json(Output &out, const stats::Snapshot &snapshot);

} // namespace latmet::format
