// Finds the process that holds a lock of flock(2) or fcntl(2). Check may_read_files first.
#pragma once

#include "stats/basics.hpp"

namespace latmet::os {

struct FileLock;

struct FileLockHolder {
    uint32_t pid = 0;   // 0 if it is not known, or is this process
    uint32_t count = 0; // of the locks that are in the waiter's way
    uint64_t inode = 0;
    int descriptor = -1; // in the holder, if that could be found

    bool operator==(const FileLockHolder &) const = default;
};

// The kernel's list of file locks. Reading it briefly stops all locking of files on the machine.
class FileLocks {
public:
    // Does nothing after the first call.
    void read_once(Allocator allocator);

    // For a thread of this process that is blocked in flock, or else in fcntl, on `descriptor`.
    FileLockHolder holder_for(uint32_t thread, int descriptor, bool is_flock) const;

private:
    uint32_t count_in_way_of(const FileLock &wanted) const;

    bool is_read_ = false;
    FileLock *last_ = nullptr;
};

// Looks for the lock among the holder's descriptors, so that `still_holds` can check it there.
// Clears the holder if that process turns out not to have the lock.
void find_descriptor_of(FileLockHolder &holder);

// Checks without the kernel's list. With no descriptor, it can only tell that the process lives.
bool still_holds(const FileLockHolder &holder);

} // namespace latmet::os
