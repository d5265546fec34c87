#pragma once

#include "stats/basics.hpp"

namespace latmet::log {

enum class Severity : uint8_t { note, warning };

constexpr uint64_t rate_window_ns = 10 * second;
constexpr uint32_t process_burst = 100;
constexpr uint32_t culprit_burst = 10;

// The lines written in the window that the first of them opened.
class Allowance {
public:
    bool has_room(uint64_t now_ns, uint32_t burst) const { return used(now_ns) < burst; }
    void take(uint64_t now_ns);
    uint64_t end_ns(uint64_t now_ns) const;

private:
    uint32_t used(uint64_t now_ns) const { return now_ns < end_ns_ ? used_ : 0; }

    uint64_t end_ns_ = 0;
    uint32_t used_ = 0;
};

struct Suppressed {
    uint64_t count = 0;
    uint64_t worst_ns = 0;
    Severity severity = Severity::note; // of the worst
};

// One row's limit on slow and stuck lines. The row's lock guards it.
class RateLimit {
public:
    // Whether a line about a call of `ns` may be written. If not, it is kept for the summary.
    bool admit(Severity severity, uint64_t ns, uint64_t now_ns, uint32_t burst);

    // The same for a culprit's line, which may also draw on a reserve of the process. One that is
    // refused is not kept for the summary.
    bool admit_culprit(Severity severity, uint64_t now_ns, uint32_t burst);

    uint64_t summary_due_ns() const { return suppressed_.count != 0 ? summary_due_ns_ : never; }
    Suppressed take_summary();

    // For a new clock, on which the old times mean nothing.
    void restart();

private:
    Allowance allowances_[2];
    Suppressed suppressed_;
    uint64_t summary_due_ns_ = 0;
};

void restart_process_allowances();

} // namespace latmet::log
