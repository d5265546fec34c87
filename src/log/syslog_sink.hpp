// The sink for `log=syslog`.
#pragma once

#include "os/guards.hpp"

#include <syslog.h>

namespace latmet::log {

inline void write_to_syslog(int priority, const char *line) {
    // With LOG_PERROR, syslog also writes to standard error, which may be a closed pipe or full.
    os::NoWriteSignals no_signals;
    syslog(priority, "%s", line);
    no_signals.absorb(EPIPE);
    no_signals.absorb(EFBIG);
}

} // namespace latmet::log
