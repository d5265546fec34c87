// Limits how many slow and stuck lines are written in 10 s, for each row and for the process.
#pragma once

#include "stats/basics.hpp"

#include <syslog.h>

namespace latmet::log {

enum class Severity : uint8_t { note, warning };

inline int priority_of(Severity severity) {
    return severity == Severity::warning ? LOG_WARNING : LOG_DEBUG;
}

constexpr uint64_t rate_window_ns = 10 * second;
constexpr uint32_t process_burst = 100;
constexpr uint32_t culprit_burst = 10;
// The part of the culprits' reserve that a call may use just because it is the worst.
constexpr uint32_t worst_burst = 5;

// Counts the lines in one window. The first line after a window has ended begins the next.
class Allowance {
public:
    bool has_room(uint64_t now_ns, uint32_t burst) const { return used(now_ns) < burst; }
    // Counts the line of a call of `ns`.
    void take(uint64_t ns, uint64_t now_ns);
    uint64_t end_ns(uint64_t now_ns) const;
    // The longest call that has had a line in the window, other than this one, or 0. Otherwise a
    // call's own stuck line would keep it from being the worst when it ends.
    uint64_t longest_other_ns(uint64_t ns, uint64_t now_ns) const;

private:
    uint32_t used(uint64_t now_ns) const { return now_ns < end_ns_ ? used_ : 0; }

    uint64_t end_ns_ = 0;
    uint64_t longest_ns_ = 0;
    uint64_t longest_start_ns_ = 0; // identifies that call
    uint64_t second_longest_ns_ = 0;
    uint32_t used_ = 0;
};

struct Suppressed {
    uint64_t count = 0;
    uint64_t worst_ns = 0;
    Severity severity = Severity::note; // of the worst call
};

// One row's limit on slow and stuck lines. The row's lock guards it.
class RateLimit {
public:
    // Whether a line about a call of `ns` may be written. If not, the call is counted for the
    // "Suppressed" summary. `burst` is the row's setting. When the usual allowances are spent, a
    // call that is twice as long as any with a line may use the culprits' reserve.
    bool admit(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst);

    // The same for the line of a culprit, which is a call that others wait for. When the usual
    // allowances are spent, it may use a reserve that the process keeps for culprits. A refused
    // line is not counted for the summary.
    bool admit_culprit(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst);

    uint64_t summary_due_ns() const { return suppressed_.count != 0 ? summary_due_ns_ : never; }
    Suppressed take_summary();

    // For a change of clock, after which the old times mean nothing.
    void restart();

private:
    // Returns 0 if the line may be written, and otherwise the end of the window that refused it.
    uint64_t take_line(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst,
                       bool is_culprit);
    bool is_worst(uint64_t ns, uint64_t now_ns, const Allowance &process) const;

    Allowance allowances_[2];
    Suppressed suppressed_;
    uint64_t summary_due_ns_ = 0;
};

void restart_process_allowances();

} // namespace latmet::log
