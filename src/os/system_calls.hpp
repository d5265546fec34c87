// The system calls in which threads commonly block.
#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// What a call's arguments say of its wait.
enum class Subject : uint8_t { none, descriptor, path_first, path_second, futex };

struct SystemCall {
    long number;
    const char *name;
    Subject subject;
};

// Null for any other.
const SystemCall *find_system_call(uint64_t number);

} // namespace latmet::os
