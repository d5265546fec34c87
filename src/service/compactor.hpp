// The compactor makes a service's history points, and moves the shards of ended runs into its
// checkpoint. Any run may take a step as the compactor, and none waits for another.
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

// Gives 0, also if there was nothing to do or another run is at it, or a negative errno.
int run_compactor(const ServiceDirectory &service, CompactorStep &step, Allocator allocator);

// The run that has this lock is the compactor.
class CompactorLock : os::Guard {
public:
    explicit CompactorLock(const ServiceDirectory &service);
    ~CompactorLock();

    int error() const { return error_; }
    // False once another run has taken this compactor for stopped, and removed the lock file.
    bool is_in_place() const;

private:
    int directory_;
    os::File file_;
    int error_;
};

} // namespace latmet::service
