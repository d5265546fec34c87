#include "timers/slow_call.hpp"

#include "log/call_lines.hpp"
#include "os/seccomp.hpp"
#include "os/threads.hpp"
#include "store/pauses.hpp"
#include "timers/cause.hpp"
#include "timers/named_lock.hpp"

namespace latmet::timers {
namespace {

// With no limit given, a slow call gets only a note up to here.
constexpr uint64_t default_warning_limit_ns = 3 * second;
constexpr size_t max_name_as_passed_size = 1024;

log::Severity severity_of(const store::Row &row, const Timing &timing) {
    const bool has_limit = row.given_limit_ns(timing.limit_in_code_ns) != settings::unset;
    return has_limit || timing.ns > default_warning_limit_ns ? log::Severity::warning
                                                             : log::Severity::note;
}

// With a low limit every call is slow, so those within a millisecond share one reading.
os::ThreadName own_name() {
    static constinit thread_local os::ThreadName name;
    static constinit thread_local uint64_t expiry_ns;
    const uint64_t now_ns = os::monotonic_ns();
    if (now_ns >= expiry_ns) {
        name = os::may_read_files() ? os::read_own_name() : os::ThreadName();
        expiry_ns = now_ns + millisecond;
    }
    return name;
}

// Of the waits that ticks saw during the call, the one that they saw for longest.
void recall_wait(Findings &findings, uint64_t start_ns, uint64_t end_ns) {
    store::Look look;
    if (!store::copy_last_look_at(static_cast<uint32_t>(findings.call.figures.thread), look))
        return;
    findings.was_awaited = look.awaited_ns > start_ns;
    // The latest may be from just after the call.
    const store::Waiting &longest =
        look.latest.from_ns <= end_ns ? look.longest_since(start_ns) : look.longest_before;
    if (longest.was_seen_since(start_ns))
        findings.call.waiting = longest;
}

void take_particulars(store::SlowCall &call, const Particulars &particulars) {
    call.label = particulars.label;
    call.outer_label = particulars.outer_label;
    call.outer_row = particulars.outer_row;
    call.figures.failed = particulars.failed;
    for (const stats::Step &step : particulars.steps)
        call.steps[call.step_count++] = step;
    call.figures.id = particulars.id;
    call.figures.parent = particulars.parent_id;
}

void post_line(log::Severity severity, const Timing &timing, const Particulars &particulars,
               const Findings &findings) {
    stats::SlowCall line = findings.call.view();
    line.thread = findings.has_thread ? line.thread : 0;
    char name[max_name_as_passed_size];
    const char *passed = particulars.name_as_passed;
    // A name that is also the label is as secret as that.
    if (passed != nullptr && (findings.call.label.text().empty() || !line.label.empty())) {
        line.path = format::clean_marking_cut({passed, strnlen(passed, sizeof name + 1)},
                                              {name, sizeof name});
        line.label = {};
    }
    log::post_slow(severity, line, timing.nested_ns);
}

} // namespace

Findings look_into_slow_call(const store::Row &row, const Timing &timing,
                             const Particulars &particulars) {
    Findings findings;
    stats::SlowCall &figures = findings.call.figures;
    findings.call.row = &row;
    figures.path = row.path;
    figures.ns = timing.ns;
    const uint64_t began_wall_ns =
        particulars.began_wall_ns != 0 ? particulars.began_wall_ns : os::wall_time_ago(timing.ns);
    figures.began_ms = static_cast<int64_t>(began_wall_ns / millisecond);
    if (row.cause.load_relaxed())
        find_cause(particulars.baseline, figures);
    figures.thread = store::current_thread() != nullptr ? store::current_thread()->id.load_relaxed()
                                                        : os::thread_id();
    take_particulars(findings.call, particulars);

    // A recorded duration need not have just ended.
    if (particulars.call == nullptr && particulars.began_wall_ns == 0 && !particulars.is_span)
        return findings;
    const uint64_t start_ns = timing.end_ns - timing.ns;
    store::look_for_pause();
    const bool was_paused = store::paused_since(start_ns) > timing.ns / 2;
    if (was_paused)
        figures.cause = "paused";
    if (particulars.is_span)
        return findings;
    findings.has_thread = true;
    // Whatever it was waiting for, that is not why it was slow.
    if (!was_paused) {
        recall_wait(findings, start_ns, timing.end_ns);
        recall_lock_wait(start_ns, timing.end_ns, findings.call.waiting);
    }
    findings.call.waiting.wait.thread_name = own_name();
    return findings;
}

void book_slow_call(store::Row &row, const Timing &timing, const Particulars &particulars,
                    const Findings &findings) {
    row.state.slow_count++;
    row.state.slow_ns += timing.ns;
    store::remember_slow_call(findings.call);

    const log::Severity severity = severity_of(row, timing);
    log::RateLimit &limit = row.state.rate_limit;
    if ((findings.was_awaited &&
         limit.admit_culprit(severity, timing.end_ns, row.settings.burst)) ||
        limit.admit(severity, timing.ns, timing.end_ns, row.settings.burst))
        post_line(severity, timing, particulars, findings);
}

} // namespace latmet::timers
