// Finds out which processes share a piece of memory, from /proc. A process of another user, or one
// that is not dumpable, hides its mappings. Check may_read_files before calling these.
#pragma once

#include "os/thread_facts.hpp"

namespace latmet::os {

enum class Sharing : uint8_t {
    unknown,
    none,      // the mapping is private
    inherited, // it is anonymous, so only fork passes it on
    by_name,   // it is of a file or a System V segment, which any process may map
};

// One byte of a mapped object.
struct SharedByte {
    Sharing sharing = Sharing::unknown;
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t offset = 0;
};

// Describes the byte at an address of this process.
SharedByte shared_byte_at(uint64_t address);

// Whether the process that has this thread is seen to share that byte.
bool shares(uint32_t thread, const SharedByte &byte);

} // namespace latmet::os
