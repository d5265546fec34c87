// What /proc says of a process, which need not be this one.
#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

struct Process {
    uint64_t pid = 0;
    uint64_t parent_pid = 0;
    // A hash of its pid, its start time and the boot's ID. An exec does not change the token, and a
    // reused pid does not repeat it. It is 0 if the process could not be read.
    uint64_t token = 0;
    uint64_t group = 0;
    uint64_t session = 0;
    uint64_t started_ns = 0;     // by the wall clock
    uint32_t command = 0;        // a hash of the kernel's name for it
    bool is_only_forked = false; // it has executed no program since its fork
    bool is_ending = false;
};

// A pid of 0 means the caller. Returns false if there is no such process, or it is hidden.
bool read_process(uint64_t pid, Process &process);

// Whether the process with this token still runs.
bool process_lives(uint64_t pid, uint64_t token);

// A number that each exec chooses and each fork inherits. It needs no /proc. 0 if there is none.
uint64_t exec_token();

} // namespace latmet::os
