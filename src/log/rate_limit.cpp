#include "log/rate_limit.hpp"

#include "os/health.hpp"
#include "os/lock.hpp"

namespace latmet::log {
namespace {

constinit os::Lock process_lock;
constinit Allowance process_allowances[2];
constinit Allowance culprits_reserve;

// Takes a line from both allowances or from neither. On a refusal, `refused_until_ns` is the end of
// the window that refused it.
bool take_both(Allowance &row, Allowance &process, uint64_t now_ns, uint32_t burst,
               uint64_t &refused_until_ns) {
    if (!row.has_room(now_ns, burst)) {
        refused_until_ns = row.end_ns(now_ns);
        return false;
    }
    const os::LockGuard guard(process_lock);
    if (!process.has_room(now_ns, process_burst)) {
        refused_until_ns = process.end_ns(now_ns);
        return false;
    }
    row.take(now_ns);
    process.take(now_ns);
    return true;
}

} // namespace

void Allowance::take(uint64_t now_ns) {
    used_ = used(now_ns) + 1;
    end_ns_ = end_ns(now_ns);
}

uint64_t Allowance::end_ns(uint64_t now_ns) const {
    return now_ns < end_ns_ ? end_ns_ : saturating_add(now_ns, rate_window_ns);
}

bool RateLimit::admit(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst) {
    const auto kind = static_cast<int>(severity);
    uint64_t refused_until_ns = 0;
    if (take_both(allowances_[kind], process_allowances[kind], now_ns, burst, refused_until_ns))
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

bool RateLimit::admit_culprit(Severity severity, uint64_t now_ns, uint32_t burst) {
    const auto kind = static_cast<int>(severity);
    uint64_t refused_until_ns = 0;
    if (take_both(allowances_[kind], process_allowances[kind], now_ns, burst, refused_until_ns))
        return true;
    const os::LockGuard guard(process_lock);
    if (burst == 0 || !culprits_reserve.has_room(now_ns, culprit_burst))
        return false;
    culprits_reserve.take(now_ns);
    return true;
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
