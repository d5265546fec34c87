// A file lock that shows other processes that this process exists.
#pragma once

#include "os/files.hpp"

namespace latmet::os {

// An exclusive flock on a file of one word. A mapping of the file holds the lock, so the lock needs
// no descriptor, passes to no child, and ends when the process does. Overlayfs maps the underlying
// file, which drops the lock, so there a descriptor is kept too.
class MappedLock {
public:
    // Replaces any file of that name. On a full disk it may return an error and hold the lock all
    // the same, with no room for the word.
    int take(int directory, const char *name);
    void release();
    // For a fork child, which does not inherit the mapping.
    void forget();

    bool is_taken() const { return mapping_ != nullptr; }
    // Returns 0 if this lock is in place under that name, and -ENOENT if it must be taken anew, as
    // when someone has removed the file or closed the descriptor. Other errors leave that open.
    int check(int directory, const char *name) const;
    bool can_store_word() const { return is_taken() && write_error_ == 0 && is_shared_; }

    // Stores 12 bits in the file. This works even if the process can no longer open the file.
    void store_word(uint32_t word);

private:
    int try_take(int directory, const char *name);
    void close_descriptor();

    void *mapping_ = nullptr;
    FileStatus file_;
    bool is_shared_ = false;
    bool needs_descriptor_ = false;
    int descriptor_ = -1;
    int write_error_ = 0;
    uint32_t word_ = 0;
};

// Whether some process has a MappedLock on the file. A lock that cannot be tested counts as held,
// so that doubt never makes a live process look ended.
bool is_locked(const File &file);

// The parent must call this both before and after each fork.
void note_fork_step();

} // namespace latmet::os
