// This run as a member of its service: which epoch it is in, its shard, and its turns as the
// compactor. One thread at a time.
//
// Some functions are never inlined. With link-time optimisation, their frames would otherwise stay
// on the stack during compaction, which is the deepest that latmet goes on a host's thread.
#pragma once

#include "service/run_lock.hpp"
#include "service/service_files.hpp"

namespace latmet::service {

// The reason for a publication. `move` means that the settings have given the run another name or
// directory, and that it is publishing in the old place for the last time.
enum class Occasion { tick, flush, exit, move };

// What one publication knows, once the run has its lock.
struct Member {
    const ServiceDirectory &service;
    const RunLock &lock;
    Text stem;
    stats::Source source;
    Occasion occasion;
};

// The identity of the epoch that this run is in, or would join. 0 if it would start one.
uint64_t epoch_of_this_run(const ServiceDirectory &service);

// Whether the current epoch has no figures from this process or its relatives, as after a restart.
bool is_stranger_to(const ServiceDirectory &service);

// A temporary file that only this run writes to. A compactor removes it if the run is killed.
Entry temporary_of(const Member &member);

// Joins the service, unless the run is in its current epoch already. These give 0 or a negative
// errno.
[[gnu::noinline]] int stay_in_service(const Member &member);
[[gnu::noinline]] int write_shard(const Member &member, const stats::Snapshot &snapshot);
// If the snapshot shows a stall, keeps it in the history. A failure waits for the next publication.
[[gnu::noinline]] void keep_stall(const Member &member, const stats::Snapshot &snapshot);
// Does one step of the compactor's work (see compactor.hpp), if one is due. It logs any trouble.
void help_compact(const Member &member);

// From any thread: whether the run has written the shard that it now has.
bool has_shard();

// Makes the run join again before it next writes. help_compact does so if the epoch has ended.
void suspend_shard();
bool is_suspended();

// Whether the run's next shard repeats the calls that the run has published so far.
enum class Carry { nothing, everything };
// Leaves the present shard as it was last written.
void end_shard(Carry carry);

// From any thread: the process is about to exit, so a tick should cut its compaction short.
void hurry_compaction();

// In a fork child: the shard is the parent's.
void forget_shard();

} // namespace latmet::service
