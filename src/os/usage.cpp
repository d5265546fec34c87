#include "os/usage.hpp"

#include "os/clock.hpp"
#include "os/guards.hpp"
#include "os/health.hpp"
#include "os/proc.hpp"
#include "os/seccomp.hpp"
#include "os/thread_facts.hpp"

#include <sys/resource.h>

namespace latmet::os {
namespace {

// getrusage has the CPU time too, but only in steps of the scheduler's tick.
bool read_counts(Usage &usage) {
    const KeepErrno errno_kept;
    rusage counts{};
    if (getrusage(RUSAGE_THREAD, &counts) != 0)
        return false;
    usage.waits = static_cast<uint32_t>(counts.ru_nvcsw);
    usage.preemptions = static_cast<uint32_t>(counts.ru_nivcsw);
    usage.major_faults = static_cast<uint32_t>(counts.ru_majflt);
    return true;
}

uint64_t runqueue_time(uint32_t thread = 0) {
    uint64_t ns = 0;
    return may_read_files() && read_runqueue_time(thread, ns) ? ns : never;
}

Usage failure() {
    health.failures.add_fetch(1);
    return {};
}

} // namespace

Usage read_usage_before_call(uint32_t thread, const Usage &last) {
    Usage usage{.thread = thread};
    const bool has_cpu_time = read_cpu_time(0, usage.cpu_ns);
    usage.taken_ns = now();
    if (!has_cpu_time || !read_counts(usage))
        return failure();
    const bool kept_the_cpu =
        last.thread == thread && last.waits == usage.waits && last.preemptions == usage.preemptions;
    usage.runqueue_ns = kept_the_cpu ? last.runqueue_ns : runqueue_time();
    return usage;
}

Usage read_usage_after_call(uint32_t thread) {
    Usage usage{.runqueue_ns = runqueue_time(), .taken_ns = now(), .thread = thread};
    return read_counts(usage) && read_cpu_time(0, usage.cpu_ns) ? usage : failure();
}

void read_usage_of_other(uint32_t thread, Usage &usage) {
    usage.taken_ns = now();
    usage.runqueue_ns = runqueue_time(thread);
    ThreadStat stat;
    uint64_t waits = 0;
    uint64_t preemptions = 0;
    if (!may_read_files() || !read_stat(thread, stat) ||
        !read_status(thread, "voluntary_ctxt_switches:", waits) ||
        !read_status(thread, "nonvoluntary_ctxt_switches:", preemptions))
        return;
    usage.waits = static_cast<uint32_t>(waits);
    usage.preemptions = static_cast<uint32_t>(preemptions);
    usage.major_faults = static_cast<uint32_t>(stat.major_faults);
    usage.thread = thread;
}

} // namespace latmet::os
