#include "timers/slow_call.hpp"

#include "log/lines.hpp"
#include "os/threads.hpp"
#include "store/site.hpp"
#include "store/slow_calls.hpp"
#include "timers/cause.hpp"

namespace latmet::timers {
namespace {

// With no limit given, a slow call gets only a note up to here.
constexpr uint64_t default_warning_limit_ns = 3 * second;

log::Severity severity_of(const store::Row &row, const Timing &timing) {
    const bool has_limit = row.given_limit_ns(timing.limit_in_code_ns) != settings::unset;
    return has_limit || timing.ns > default_warning_limit_ns ? log::Severity::warning
                                                             : log::Severity::note;
}

} // namespace

Findings look_into_slow_call(const store::Row &row, const Timing &timing,
                             const Particulars &particulars) {
    return {row.cause.get() ? usage_since(particulars.baseline, timing.ns) : os::Usage()};
}

void book_slow_call(store::Row &row, const Timing &timing, const Particulars &particulars,
                    const Findings &findings) {
    row.state.slow_count++;
    row.state.slow_ns += timing.ns;
    log::CallDetails call{row.path, particulars.label.text(), timing.ns, particulars.began_wall_ns};
    if (call.began_wall_ns == 0)
        call.began_wall_ns = os::wall_time_ago(timing.ns);
    const uint32_t thread =
        store::current_thread != nullptr ? store::current_thread->id : os::thread_id();
    store::remember_slow_call({&row, thread, timing.ns, call.began_wall_ns, particulars.label});

    const log::Severity severity = severity_of(row, timing);
    if (!row.state.rate_limit.admit(severity, timing.ns, timing.end_ns, row.settings.burst))
        return;
    char name[store::max_name_size];
    if (particulars.name_as_passed != nullptr) {
        call.name = format::clean_terminated(particulars.name_as_passed, {name, sizeof name});
        call.label = {};
    }
    log::post_slow(severity, call, timing.nested_ns, findings.used);
}

} // namespace latmet::timers
