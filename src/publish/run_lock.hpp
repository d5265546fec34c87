#pragma once

#include "os/atomic.hpp"

namespace latmet::publish {

// The lock that tells readers that this process exists. A mapping of the file holds it, so it needs
// no descriptor, passes to no child, and goes when the process does.
class RunLock {
public:
    // Gives 0 or a negative errno.
    int take(int directory, Text stem);
    void release();
    // In a fork child, which has no such mapping.
    void forget() { mapping_ = nullptr; }

    bool is_taken() const { return mapping_ != nullptr; }
    // False also if someone has removed the file.
    bool is_in_place(int directory, Text stem) const;

private:
    int try_take(int directory, Text stem);

    void *mapping_ = nullptr;
    uint64_t inode_ = 0;
};

// Call both before and after each fork, in the parent.
void note_fork_step();

} // namespace latmet::publish
