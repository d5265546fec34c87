#include "report/cause.hpp"

#include "stats/sort.hpp"

namespace latmet::report {
namespace {

// Each major fault also counts as a wait.
bool was_paging(const os::Usage &used) {
    return used.major_faults != 0 && used.major_faults >= used.waits / 2;
}

// For a kernel that does not report the time spent waiting for a CPU. The counts say how often the
// thread left the CPU, but not for how long. So unless the case is clear, the most frequent reason
// wins.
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

// Explains time when the thread was neither running nor waiting for a CPU. If the thread never gave
// up the CPU, a quota or a hypervisor took it.
Text verdict_on_blocked_time(const os::Usage &used) {
    if (was_paging(used))
        return "paging";
    return used.waits != 0 ? "waiting" : "preempted";
}

} // namespace

Text verdict_on(uint64_t ns, const os::Usage &used) {
    // The readings cover this much time outside the call, which may have gone to any cause.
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

void find_cause(const os::Usage &before, const os::Usage &after, stats::SlowCall &call) {
    const bool has_runqueue = after.runqueue_ns != never && before.runqueue_ns != never;
    const os::Usage used{after.cpu_ns - before.cpu_ns,
                         has_runqueue ? after.runqueue_ns - before.runqueue_ns : never,
                         saturating_subtract(after.taken_ns, before.taken_ns),
                         after.waits - before.waits,
                         after.preemptions - before.preemptions,
                         after.major_faults - before.major_faults};
    call.cause = verdict_on(call.ns, used);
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

} // namespace latmet::report
