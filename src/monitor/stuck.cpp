#include "monitor/stuck.hpp"

#include "log/call_lines.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "store/open_calls.hpp"

namespace latmet::monitor {
namespace {

using store::Sighting;

// Whether the age has reached a mark that it had not at the call's last line.
bool has_passed_new_mark(const Sighting &seen, uint64_t age_ns) {
    const store::OpenCall &call = *seen.call;
    const uint64_t reported_ns =
        call.reported_generation == seen.generation ? call.reported_age_ns : 0;
    uint64_t mark_ns = seen.row->stuck_ns.get();
    while (mark_ns <= reported_ns && mark_ns != never)
        mark_ns = saturating_add(mark_ns, mark_ns);
    return mark_ns != never && age_ns >= mark_ns;
}

void report(const Sighting &seen, uint64_t now_ns) {
    const uint64_t age_ns = seen.age_ns(now_ns);
    const store::Label label = seen.call->label.read();
    if (!has_passed_new_mark(seen, age_ns) || !seen.is_still_open())
        return;
    seen.call->reported_generation = seen.generation;
    seen.call->reported_age_ns = age_ns;

    store::Row &row = *seen.row;
    const os::Hold hold(row.lock);
    report::post_summary_if_due(row, now_ns);
    if (row.state.rate_limit.admit(log::Severity::warning, age_ns, now_ns, row.settings.burst))
        log::post_stuck({row.path, label.text(), seen.thread, age_ns}, os::wall_time_ago(age_ns));
    row.due_ns.set(lesser(row.due_ns.get(), row.state.rate_limit.summary_due_ns()));
}

} // namespace

void post_stuck_calls(uint64_t now_ns) {
    // Held back until it is clear that no deeper scope of its thread is overdue.
    Sighting deepest;
    const store::Thread *its_nest = nullptr;
    store::for_each_open_call([&](const Sighting &seen, const store::Thread *nest) {
        if (!seen.row->enabled.get() || !store::is_stuck(seen, now_ns))
            return;
        if (deepest.call != nullptr && (nest == nullptr || nest != its_nest))
            report(deepest, now_ns);
        deepest = seen;
        its_nest = nest;
    });
    if (deepest.call != nullptr)
        report(deepest, now_ns);
}

} // namespace latmet::monitor
