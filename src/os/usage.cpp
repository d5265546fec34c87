#include "os/usage.hpp"

#include "os/guards.hpp"
#include "os/health.hpp"
#include "os/time.hpp"

#include <sys/resource.h>

namespace latmet::os {

Usage read_usage(uint32_t thread) {
    const KeepErrno errno_kept;
    rusage counts{};
    timespec cpu{};
    // getrusage has the CPU time too, but only in steps of the scheduler's tick.
    if (getrusage(RUSAGE_THREAD, &counts) != 0 ||
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu) != 0) {
        health.failures.add(1);
        return {};
    }
    return {ns_of(cpu), static_cast<uint32_t>(counts.ru_nvcsw),
            static_cast<uint32_t>(counts.ru_nivcsw), static_cast<uint32_t>(counts.ru_majflt),
            thread};
}

} // namespace latmet::os
