// Chooses the user whose service a run belongs to. That is usually the effective user. But a root
// daemon may take on another user for each request, and all its calls belong in root's service.
// One thread at a time.
#pragma once

#include <stdint.h>

namespace latmet::service {

struct User {
    uint32_t uid = 0;
    // The process has been seen to change between users, so it may be any of them just now.
    bool is_switching = false;
    // The process has only just taken on this user, and can still go back to root.
    bool is_unsettled = false;
};

// `is_unsettled` takes a read of /proc, so it is only worked out for a caller that `can_wait`.
User choose_user(bool can_wait);

// In a fork child, which may well keep one user for good.
void forget_users();

} // namespace latmet::service
