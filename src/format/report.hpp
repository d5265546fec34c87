#pragma once

#include "format/output.hpp"
#include "stats/snapshot.hpp"

namespace latmet::format {

// The text form, for people. Gives false, having written nothing, if there is no memory for it.
bool write_report(Output &out, const stats::Snapshot &snapshot, Allocator scratch);

} // namespace latmet::format
