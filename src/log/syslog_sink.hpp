// The sink for `log=syslog`.
#pragma once

#include "os/guards.hpp"

#include <syslog.h>

namespace latmet::log {

// musl's syslog cuts a message at 1024 bytes, of which its own header can take 67.
#ifdef __GLIBC__
constexpr size_t max_syslog_line_size = SIZE_MAX;
#else
constexpr size_t max_syslog_line_size = 950;
#endif

inline void write_to_syslog(int priority, const char *line) {
    // With LOG_PERROR, syslog also writes to standard error, which may be a closed pipe or full.
    os::NoWriteSignals no_signals;
    syslog(priority, "%s", line);
    no_signals.absorb(EPIPE);
    no_signals.absorb(EFBIG);
}

} // namespace latmet::log
