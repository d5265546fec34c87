// This run's shard in its service. One thread at a time.
#pragma once

#include "service/run_lock.hpp"
#include "service/service_files.hpp"

namespace latmet::service {

enum class Occasion { tick, flush, exit, move };

// A run with its lock in place, for one publication.
struct Member {
    const ServiceDirectory &service;
    const RunLock &lock;
    Text stem;
    stats::Source source;
    Occasion occasion;
};

// The identity of the epoch that this run is in, or would join. 0 if it would start one.
uint64_t epoch_of_this_run(const ServiceDirectory &service);

// A name that only this run writes to, and that a compactor removes after a kill.
Entry temporary_of(const Member &member);

// Joins the service, unless the run is in its current epoch already. These give 0 or a negative
// errno.
int stay_in_service(const Member &member);
int write_shard(const Member &member, const stats::Snapshot &snapshot);
// A step of the service's upkeep, if one is due and no other run is at it. Trouble is logged.
void help_compact(const Member &member);

// Makes the run join again before it next writes.
void suspend_shard();

// What a run's next shard begins from.
enum class Carry { nothing, everything };
// The present shard stays as it was last written.
void end_shard(Carry carry);

// From any thread: the process is about to exit, so a tick's upkeep should end soon.
void hurry_compaction();

// In a fork child: the shard is the parent's.
void forget_shard();

} // namespace latmet::service
