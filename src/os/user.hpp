// Makes calls to the file system as one user, in a process that keeps changing its effective user.
// latmet never changes the user itself. It waits until the host has changed back.
#pragma once

#include "os/guards.hpp"

#include <stdint.h>

namespace latmet::os {

// Which calls must be made as the user. A directory always must, since its owner is checked later.
enum class GuardedCalls { making_directories, naming_any_file };

// While this lives, the calling thread's guarded calls in files.hpp wait for the effective user to
// be `uid`. After the deadline they fail with EACCES instead of waiting.
class OnlyAsUser : Guard {
public:
    OnlyAsUser(uint32_t uid, GuardedCalls guarded, uint64_t deadline_ns);
    ~OnlyAsUser();

private:
    friend class UserHold;

    uint32_t uid_;
    GuardedCalls calls_;
    uint64_t deadline_ns_;
};

// For files.cpp, round one system call: does that waiting, and then keeps the user from changing.
class UserHold : Guard {
public:
    explicit UserHold(GuardedCalls kind_of_call);
    ~UserHold() { release(); }

    bool has_failed() const { return has_failed_; }

private:
    void hold();
    void release();

    unsigned long saved_mask_[_NSIG / 8 / sizeof(long)] = {};
    bool is_holding_ = false;
    bool has_failed_ = false;
};

// Whether the real user is root, so that the process can take on any effective user.
bool real_user_is_root();

// Whether the process is in a user namespace that maps no user. Its own ID then reads as that of
// `nobody`, as does the owner of every file.
bool user_is_unmapped();

} // namespace latmet::os
