// The sink for `log=stderr`.
#pragma once

#include "os/files.hpp"
#include "os/health.hpp"

#include <unistd.h>

namespace latmet::log {

// `line` has room for one more byte. One write keeps the line whole among other writers' output.
inline void write_to_stderr(char *line, size_t size) {
    int descriptor = STDERR_FILENO;
    line[size] = '\n';
    if (os::write_all(line, size + 1, &descriptor) != 0)
        os::health.lines_dropped.add_fetch(1);
}

} // namespace latmet::log
