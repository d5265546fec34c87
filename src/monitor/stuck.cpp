#include "monitor/stuck.hpp"

#include "log/call_lines.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "store/looks.hpp"
#include "store/open_calls.hpp"
#include "store/surroundings.hpp"

namespace latmet::monitor {
namespace {

using store::CallView;

// In the order of their lines. All but the last are culprits.
enum class Role { first_cause, oldest, holder, other };

// Of a thread's nested scopes, only the deepest. It needs no memory, since a lack of that may be
// why they are stuck.
template <class Visit>
void for_each_stuck_call(uint64_t now_ns, Visit visit) {
    // Held back until it is clear that no deeper scope of its thread is overdue.
    CallView deepest;
    const store::Thread *its_nest = nullptr;
    store::for_each_open_call([&](const CallView &seen, const store::Thread *nest) {
        if (!seen.row->enabled.load_relaxed() || !store::is_stuck(seen, now_ns))
            return;
        if (deepest.call != nullptr && (nest == nullptr || nest != its_nest))
            visit(deepest);
        deepest = seen;
        its_nest = nest;
    });
    if (deepest.call != nullptr)
        visit(deepest);
}

// Whether the age has reached a mark that it had not at the call's last line.
bool has_passed_new_mark(const CallView &seen, uint64_t age_ns) {
    const store::CallSlot &call = *seen.call;
    const uint64_t reported_ns =
        call.reported_generation == seen.generation ? call.reported_age_ns : 0;
    uint64_t mark_ns = seen.row->stuck_ns.load_relaxed();
    while (mark_ns <= reported_ns && mark_ns != never)
        mark_ns = saturating_add(mark_ns, mark_ns);
    return mark_ns != never && age_ns >= mark_ns;
}

const store::Look *look_during(const CallView &seen) {
    const store::Look *look = seen.is_span ? nullptr : store::last_look_at(seen.thread);
    return look != nullptr && look->latest.was_seen_since(seen.start_ns) ? look : nullptr;
}

Role role_of(const CallView &seen, const CallView &oldest) {
    const store::Look *look = look_during(seen);
    const bool is_holder = look != nullptr && look->is_awaited;
    if (is_holder && (look->holder == nullptr || look->is_deadlocked))
        return Role::first_cause;
    if (seen.call == oldest.call)
        return Role::oldest;
    return is_holder ? Role::holder : Role::other;
}

// Gives false for a culprit whose line must wait for a later tick.
bool post_line(const CallView &seen, Role role, const stats::OpenCall &call, uint64_t now_ns) {
    constexpr log::Severity warning = log::Severity::warning;
    store::Row &row = *seen.row;
    const os::LockGuard guard(row.lock);
    report::post_summary_if_due(row, now_ns);
    log::RateLimit &limit = row.state.rate_limit;
    const uint32_t burst = row.settings.burst;
    const bool is_culprit = role != Role::other && burst != 0;
    const bool admitted = is_culprit ? limit.admit_culprit(warning, now_ns, burst)
                                     : limit.admit(warning, call.age_ns, now_ns, burst);
    if (admitted)
        log::post_stuck(call, os::wall_time_ago(seen.age_ns(os::now())));
    row.due_ns.store_relaxed(lesser(row.due_ns.load_relaxed(), limit.summary_due_ns()));
    return admitted || !is_culprit;
}

void report_if_due(const CallView &seen, Role role, uint64_t now_ns) {
    const uint64_t stuck_age_ns = store::stuck_age_ns(seen, now_ns);
    if (!has_passed_new_mark(seen, stuck_age_ns))
        return;
    const store::Label label = seen.call->label.read();
    const store::Label outer = label.text().empty() ? store::label_round(seen) : store::Label();
    stats::OpenCall call{seen.row->path, label.text(), seen.thread, seen.age_ns(now_ns)};
    call.in = outer.text();
    if (const store::Look *look = look_during(seen))
        look->latest.describe(call);
    seen.row->hide_secrets_of(call);
    if (seen.is_still_open() && post_line(seen, role, call, now_ns)) {
        seen.call->reported_generation = seen.generation;
        seen.call->reported_age_ns = stuck_age_ns;
    }
}

} // namespace

void post_stuck_calls(uint64_t now_ns) {
    CallView oldest;
    bool any_is_due = false;
    for_each_stuck_call(now_ns, [&](const CallView &seen) {
        if (oldest.call == nullptr || seen.start_ns < oldest.start_ns)
            oldest = seen;
        any_is_due = any_is_due || has_passed_new_mark(seen, store::stuck_age_ns(seen, now_ns));
    });
    if (!any_is_due)
        return;
    constexpr Role roles[] = {Role::first_cause, Role::oldest, Role::holder, Role::other};
    for (const Role role : roles) {
        for_each_stuck_call(now_ns, [&](const CallView &seen) {
            if (role_of(seen, oldest) == role)
                report_if_due(seen, role, now_ns);
        });
    }
}

} // namespace latmet::monitor
