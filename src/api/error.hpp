// How an entry point reports a failure or a null argument.
#pragma once

#include "os/health.hpp"

namespace latmet::api {

// Sets this thread's latmet_error to "WHAT: CAUSE", and returns `error`.
int fail(int error, Text what, Text cause = {});

// Whether `argument` is null, which counts as misuse.
inline bool is_missing(const void *argument) {
    if (argument != nullptr) [[likely]]
        return false;
    os::health.misuse.add_fetch(1);
    return true;
}

} // namespace latmet::api
