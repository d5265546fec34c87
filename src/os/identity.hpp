// What identifies this process in a snapshot.
#pragma once

#include "format/output.hpp"

namespace latmet::os {

constexpr size_t max_host_name_size = 64;

// A number that no other process is likely to choose. It is never 0.
uint64_t random_id();

// Writes nothing, and counts a failure, if the kernel refuses.
void put_host_name(format::Output &out);

// The name of the program's file. Only one thread at a time may call this.
Text program_name();

} // namespace latmet::os
