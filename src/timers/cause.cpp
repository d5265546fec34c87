#include "timers/cause.hpp"

namespace latmet::timers {
namespace {

constexpr uint64_t baseline_life_ns = 2 * millisecond;

} // namespace

uint64_t refresh_usage(store::Thread &thread) {
    thread.usage = os::read_usage(thread.id);
    const uint64_t now_ns = os::now();
    thread.usage_expiry_ns = saturating_add(now_ns, baseline_life_ns);
    return now_ns;
}

os::Usage usage_since(const os::Usage &baseline, uint64_t ns) {
    store::Thread *thread = store::current_thread;
    if (thread == nullptr || baseline.thread != thread->id)
        return {};
    const os::Usage now = os::read_usage(thread->id);
    // The next call must not be charged with this one.
    thread->usage_expiry_ns = 0;
    return {lesser(now.cpu_ns - baseline.cpu_ns, ns), now.waits - baseline.waits,
            now.preemptions - baseline.preemptions, now.major_faults - baseline.major_faults,
            now.thread};
}

} // namespace latmet::timers
