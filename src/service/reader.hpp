// Reads a service's totals while its runs go on writing them. It takes no lock and writes nothing.
// Only the command links this. docs/services.md says why a later reading is never lower.
#pragma once

#include "service/losses.hpp"

namespace latmet::service {

// The checkpoint, or a shard that the checkpoint has not taken.
struct Part {
    Entry entry;
    LockState lock = {};
    Text bytes = {};
    Heading heading = {};
    Successor successor = Successor::none;
    bool is_damaged = false; // so it is not in the sum
};

struct Reading {
    uint64_t epoch = 0;
    Slice<Part> parts;
    Figures sum;
    Removal removal = {};
    bool has_new_gap = false;
};

// An `epoch` of 0 means the current one. `others` are added to the sum, as live runs. Returns 0 or
// a negative errno.
int read_epoch(const ServiceDirectory &service, uint64_t epoch, Slice<const Figures> others,
               Reading &reading, Allocator allocator);

} // namespace latmet::service
