// The compactor makes a service's history points, and moves the shards of ended runs into its
// checkpoint. Any run may be the compactor for one step. A step makes the history point that is
// due, compacts a batch of shards and thins the history. A run that finds another run at that work
// skips its step.
#pragma once

#include "os/atomic.hpp"
#include "service/service_files.hpp"

namespace latmet::service {

constexpr uint64_t seconds_between_points = 10;

struct CompactorStep {
    Entry own_shard;
    size_t bytes = 0;                             // about how many the step may read
    uint64_t history_bytes = 0;                   // 0 for no history
    const os::Atomic<bool> *is_leaving = nullptr; // ends the step early

    // Results.
    bool has_point = false; // the present history point needs no more work
    os::FileName damaged;   // a file that was set aside
};

// Gives 0, also if there was nothing to do or another run is the compactor, or a negative errno.
int run_compactor(const ServiceDirectory &service, const Listing &listing, CompactorStep &step,
                  Allocator allocator);

} // namespace latmet::service
