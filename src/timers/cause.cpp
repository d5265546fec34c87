#include "timers/cause.hpp"

#include "stats/sort.hpp"

namespace latmet::timers {
namespace {

constexpr uint64_t baseline_life_ns = 2 * millisecond;

// Each major fault is also a wait.
bool was_paging(const os::Usage &used) {
    return used.major_faults != 0 && used.major_faults >= used.waits / 2;
}

// The counts say how often the thread left the CPU, not for how long. So beyond the clear cases,
// the most frequent reason wins.
Text guess(uint64_t ns, uint64_t cpu_ns, const os::Usage &used) {
    if (cpu_ns >= ns - ns / 4)
        return "cpu";
    if (was_paging(used))
        return "paging";
    // A thread that hardly ran was asleep, whatever else happened to it.
    if (used.preemptions > used.waits && (used.waits == 0 || cpu_ns >= ns / 10))
        return "preempted";
    return cpu_ns >= ns / 2 ? "cpu" : "waiting";
}

// A thread that never gave up the CPU lost it to a quota or a hypervisor.
Text verdict_on_blocked_time(const os::Usage &used) {
    if (was_paging(used))
        return "paging";
    return used.waits != 0 ? "waiting" : "preempted";
}

} // namespace

uint64_t refresh_usage(store::Thread &thread) {
    thread.usage = os::read_usage_before_call(thread.id.load_relaxed(), thread.usage);
    const uint64_t now_ns = os::now();
    thread.usage_expiry_ns = saturating_add(now_ns, baseline_life_ns);
    return now_ns;
}

Text verdict_on(uint64_t ns, const os::Usage &used) {
    const uint64_t blur_ns = saturating_subtract(used.taken_ns, ns);
    const bool is_sharp = blur_ns <= ns / 20;
    if (used.runqueue_ns == never) {
        const Text verdict = guess(ns, used.cpu_ns, used);
        const uint64_t least_cpu_ns = saturating_subtract(used.cpu_ns, blur_ns);
        return is_sharp || verdict == guess(ns, least_cpu_ns, used) ? verdict : Text();
    }
    struct Share {
        uint64_t ns;
        Text verdict;
    } shares[] = {{used.cpu_ns, "cpu"},
                  {used.runqueue_ns, "preempted"},
                  {saturating_subtract(ns + blur_ns, used.cpu_ns + used.runqueue_ns),
                   verdict_on_blocked_time(used)}};
    stats::sort(Slice<Share>{shares, 3},
                [](const Share &a, const Share &b) { return a.ns > b.ns; });
    return is_sharp || shares[0].ns - shares[1].ns >= blur_ns ? shares[0].verdict : Text();
}

void find_cause(const os::Usage &baseline, stats::SlowCall &call) {
    store::Thread *thread = store::current_thread();
    if (thread == nullptr || baseline.thread != thread->id.load_relaxed())
        return;
    const os::Usage now = os::read_usage_after_call(baseline.thread);
    // The next call must not be charged with this one.
    thread->usage_expiry_ns = 0;
    const bool has_runqueue = now.runqueue_ns != never && baseline.runqueue_ns != never;
    const os::Usage used{now.cpu_ns - baseline.cpu_ns,
                         has_runqueue ? now.runqueue_ns - baseline.runqueue_ns : never,
                         saturating_subtract(now.taken_ns, baseline.taken_ns),
                         now.waits - baseline.waits,
                         now.preemptions - baseline.preemptions,
                         now.major_faults - baseline.major_faults};
    call.cause = now.thread != 0 ? verdict_on(call.ns, used) : Text();
    if (call.cause.empty())
        return;
    call.cpu_ns = lesser(used.cpu_ns, call.ns);
    call.waits = used.waits;
    call.preempted = used.preemptions;
    call.major_faults = used.major_faults;
    if (has_runqueue) {
        call.runqueue_ns = lesser(used.runqueue_ns, call.ns - call.cpu_ns);
        call.blocked_ns = call.ns - call.cpu_ns - call.runqueue_ns;
    }
}

} // namespace latmet::timers
