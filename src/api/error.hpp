#pragma once

#include "os/health.hpp"

namespace latmet::api {

// Keeps "WHAT: CAUSE" for this thread's latmet_error, and gives `error` back.
int fail(int error, Text what, Text cause = {});

// Counts a null argument as misuse.
inline bool is_missing(const void *argument) {
    if (argument != nullptr) [[likely]]
        return false;
    os::health.misuse.add_fetch(1);
    return true;
}

} // namespace latmet::api
