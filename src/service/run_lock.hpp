#pragma once

#include "os/atomic.hpp"
#include "service/run_files.hpp"

namespace latmet::service {

// The lock that tells readers that this process exists. A mapping of the file holds it, so it needs
// no descriptor, passes to no child, and goes when the process does. On overlayfs, which maps the
// file beneath, it takes a descriptor too.
class RunLock {
public:
    // Gives 0 or a negative errno. On a full disk it may give an error and be taken all the same,
    // which shows readers that the run exists.
    int take(int directory, Text stem);
    void release();
    // In a fork child, which has no such mapping.
    void forget();

    bool is_taken() const { return mapping_ != nullptr; }
    // False also if someone has removed the file, or closed the descriptor.
    bool is_in_place(int directory, Text stem) const;

    void leave_note(Note note);

private:
    int try_take(int directory, Text stem);
    void close_descriptor();

    void *mapping_ = nullptr;
    os::FileStatus file_;
    bool needs_descriptor_ = false;
    int descriptor_ = -1;
    int note_error_ = 0;
    Note note_;
};

// Call both before and after each fork, in the parent.
void note_fork_step();

} // namespace latmet::service
