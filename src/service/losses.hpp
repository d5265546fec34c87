// How a service knows that calls are missing from its totals. Every loss ends up as a count in the
// summed headings, for which the reader warns and raises `failures`.
//
// A gap is an empty file that stands for one loss. It is named like a shard of pid 0, with the Loss
// as its K, so it is listed, counted and compacted exactly once, as a shard is. A run that has
// failed to publish may be unable to learn the epoch. So it leaves a new gap under a fixed name,
// and a later run books that into an epoch.
//
// A receipt is an empty file that says that a shard or a checkpoint should exist. It is made after
// that file and removed before it, so a receipt on its own shows that someone removed the file.
#pragma once

#include "service/service_files.hpp"

namespace latmet::service {

enum class Loss : uint8_t { unpublished_calls = 1, damage, removal };

void count_loss(Heading &sum, Loss loss);
void count_gap(Heading &sum, const Entry &gap);
uint64_t losses_in(const Heading &sum);

// Leaves a new gap in the service's directory, whose path it uses up. It needs no descriptor,
// and nearly always succeeds on a full disk.
int leave_new_gap(os::Path &service_path);
void book_new_gap(const ServiceDirectory &service, uint64_t epoch);
int leave_gap(const ServiceDirectory &service, uint64_t epoch, Loss loss);

// A total that fell would be taken for one that had begun again. So after the loss of a file, this
// starts the epoch after `epoch`, with a gap that says why.
int end_epoch(const ServiceDirectory &service, uint64_t epoch, Loss loss);

struct Removal {
    enum Kind : uint8_t {
        none,
        until_next_tick, // the shard of a live run, which will write it again
        for_good
    };
    Kind kind = none;
    Entry file;
};

// Looks for a file of the epoch that should exist and does not.
Removal find_removal(const ServiceDirectory &service, const Listing &listing, uint64_t epoch,
                     Allocator allocator);

} // namespace latmet::service
