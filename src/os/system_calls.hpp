// A table of the system calls in which threads commonly block, for naming a thread's wait.
#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

// Which argument says what the call waits for.
enum class Subject : uint8_t {
    none,
    descriptor,
    path_first,
    path_second,
    futex,
    poll_list,
    select_sets
};

struct SystemCall {
    int number;
    char name[23]; // a pointer would need a relocation
    Subject subject;
};

// Returns null for a call that is not in the table.
const SystemCall *find_system_call(uint64_t number);

} // namespace latmet::os
