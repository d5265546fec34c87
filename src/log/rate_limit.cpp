#include "log/rate_limit.hpp"

#include "os/health.hpp"
#include "os/lock.hpp"

namespace latmet::log {
namespace {

constinit os::Lock process_lock;
constinit Allowance process_allowances[2];
constinit Allowance culprits_reserve;

} // namespace

void Allowance::take(uint64_t ns, uint64_t now_ns) {
    const uint64_t other_ns = longest_other_ns(ns, now_ns);
    const bool is_longest = ns >= other_ns;
    if (is_longest) {
        longest_ns_ = ns;
        longest_start_ns_ = now_ns - ns;
    }
    second_longest_ns_ = is_longest ? other_ns : greater(second_longest_ns_, ns);
    used_ = used(now_ns) + 1;
    end_ns_ = end_ns(now_ns);
}

uint64_t Allowance::longest_other_ns(uint64_t ns, uint64_t now_ns) const {
    if (now_ns >= end_ns_)
        return 0;
    const bool is_that_call = ns > longest_ns_ && now_ns - ns == longest_start_ns_;
    return is_that_call ? second_longest_ns_ : longest_ns_;
}

uint64_t Allowance::end_ns(uint64_t now_ns) const {
    return now_ns < end_ns_ ? end_ns_ : saturating_add(now_ns, rate_window_ns);
}

// If other rows have spent the process's lines and this one has had none, their calls are the
// measure.
bool RateLimit::is_worst(uint64_t ns, uint64_t now_ns, const Allowance &process) const {
    const uint64_t own_ns = greater(allowances_[0].longest_other_ns(ns, now_ns),
                                    allowances_[1].longest_other_ns(ns, now_ns));
    return ns / 2 >= (own_ns != 0 ? own_ns : process.longest_other_ns(ns, now_ns));
}

uint64_t RateLimit::take_line(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst,
                              bool is_culprit) {
    Allowance &row = allowances_[static_cast<int>(severity)];
    const bool row_has_room = row.has_room(now_ns, burst);
    // Nearly every call of a flood leaves here, without the lock that all rows share.
    if (burst == 0 || (!row_has_room && !is_culprit && ns / 2 < row.longest_other_ns(ns, now_ns)))
        return row.end_ns(now_ns);
    const os::LockGuard guard(process_lock);
    Allowance &process = process_allowances[static_cast<int>(severity)];
    if (!row_has_room || !process.has_room(now_ns, process_burst)) {
        const bool may_use_reserve = is_culprit || is_worst(ns, now_ns, process);
        if (!may_use_reserve ||
            !culprits_reserve.has_room(now_ns, is_culprit ? culprit_burst : worst_burst))
            return (row_has_room ? process : row).end_ns(now_ns);
        culprits_reserve.take(ns, now_ns);
    } else {
        process.take(ns, now_ns);
    }
    row.take(ns, now_ns);
    return 0;
}

bool RateLimit::admit(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst) {
    const uint64_t refused_until_ns = take_line(severity, ns, now_ns, burst, false);
    if (refused_until_ns == 0)
        return true;
    os::health.lines_suppressed.add_fetch(1);
    if (suppressed_.count++ == 0)
        summary_due_ns_ = refused_until_ns;
    if (ns >= suppressed_.worst_ns) {
        suppressed_.worst_ns = ns;
        suppressed_.severity = severity;
    }
    return false;
}

bool RateLimit::admit_culprit(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst) {
    return take_line(severity, ns, now_ns, burst, true) == 0;
}

Suppressed RateLimit::take_summary() {
    const Suppressed summary = suppressed_;
    suppressed_ = {};
    return summary;
}

void RateLimit::restart() {
    for (Allowance &allowance : allowances_)
        allowance = {};
    summary_due_ns_ = 0;
}

void restart_process_allowances() {
    const os::LockGuard guard(process_lock);
    for (Allowance &allowance : process_allowances)
        allowance = {};
    culprits_reserve = {};
}

} // namespace latmet::log
