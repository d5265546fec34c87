// A snapshot of this process, written out.
#pragma once

#include "format/output.hpp"
#include "latmet/latmet.h"
#include "stats/snapshot.hpp"

namespace latmet::report {

// These give 0, -ENOMEM, or the drain's failure.
int write_snapshot(const stats::Snapshot &snapshot, latmet_format format,
                   format::Output::Drain drain, void *arg, Allocator allocator);
int take_and_write_snapshot(latmet_format format, format::Output::Drain drain, void *arg);

} // namespace latmet::report
