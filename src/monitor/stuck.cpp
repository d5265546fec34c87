// This file allocates no memory, since a lack of memory may be why the calls are stuck.
#include "monitor/stuck.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "report/explain.hpp"
#include "report/loops.hpp"
#include "stats/packed.hpp"
#include "store/open_calls.hpp"
#include "store/stuck_age.hpp"

namespace latmet::monitor {
namespace {

using store::CallView;

// Lines are posted in this order. All but `other` are culprits, for which the rate limit keeps a
// reserve.
enum class Role { root_cause, oldest, holder, other };

// Of a thread's nested calls that are stuck, this visits only the innermost.
template <class Visit>
void for_each_stuck_call(uint64_t now_ns, Visit visit) {
    // A call is held back until it is clear that the next stuck call is not inside it.
    CallView held;
    bool held_is_nested = false;
    store::for_each_open_call([&](const CallView &call, bool is_nested) {
        if (!call.row->enabled.load_relaxed() || !store::is_stuck(call, now_ns))
            return;
        const bool is_inside_held = is_nested && held_is_nested && call.owner == held.owner;
        if (held.slot != nullptr && !is_inside_held)
            visit(held);
        held = call;
        held_is_nested = is_nested;
    });
    if (held.slot != nullptr)
        visit(held);
}

// The marks are `stuck`, twice that, four times that, and so on. Returns whether the call has
// passed one since its last line.
bool has_passed_new_mark(const CallView &call, uint64_t age_ns) {
    const bool has_had_line = call.slot->reported_generation == call.generation;
    const uint64_t reported_ns = has_had_line ? call.slot->reported_age_ns : 0;
    uint64_t mark_ns = call.row->stuck_ns.load_relaxed();
    while (mark_ns <= reported_ns && mark_ns != never)
        mark_ns = saturating_add(mark_ns, mark_ns);
    return mark_ns != never && age_ns >= mark_ns;
}

Role role_of(const CallView &call, const CallView &oldest) {
    const store::Observation *observation =
        call.is_span() ? nullptr : store::last_observation_of(call.thread);
    const bool is_holder = observation != nullptr && observation->is_awaited &&
                           observation->latest.was_seen_since(call.start_ns);
    if (is_holder && observation->is_root_cause())
        return Role::root_cause;
    if (call.slot == oldest.slot)
        return Role::oldest;
    return is_holder ? Role::holder : Role::other;
}

// Hands out the memory for one line's text, which the next call takes back.
Allocator memory_for_one_line() {
    alignas(uint64_t) static constinit char bytes[log::max_event_size];
    static constinit size_t used;
    used = 0;
    return {[](size_t size, void *) -> void * {
                if (size > sizeof bytes - used)
                    return nullptr;
                used += stats::padded(size);
                return bytes + used - stats::padded(size);
            },
            nullptr};
}

// Returns false if the call is a culprit and the rate limit refused its line. A later tick retries.
bool post_line(const CallView &call, Role role, const log::OpenCallEvent &event, uint64_t now_ns) {
    constexpr log::Severity warning = log::Severity::warning;
    store::Row &row = *call.row;
    const os::LockGuard guard(row.lock);
    const uint64_t age_ns = event.call.age_ns;
    const bool is_culprit = role != Role::other && row.settings.burst != 0;
    const bool admitted = is_culprit ? report::admit_culprits_line(row, warning, age_ns, now_ns)
                                     : report::admit_line(row, warning, age_ns, now_ns);
    if (admitted && log::post(LOG_WARNING, event))
        call.slot->note_line(call.generation, store::LastLine::stuck);
    return admitted || !is_culprit;
}

void report_stuck(const CallView &call, Role role, uint64_t now_ns) {
    const store::Label label = call.slot->label.read();
    const log::OpenCallEvent event{
        report::describe_open_call(call, label.text(), now_ns, memory_for_one_line()),
        static_cast<stats::UnixMs>(os::wall_time_ago(call.age_ns(os::now())) / millisecond)};
    if (call.is_still_open() && post_line(call, role, event, now_ns)) {
        call.slot->reported_generation = call.generation;
        call.slot->reported_age_ns = store::stuck_age_ns(call, now_ns);
    }
}

void report_if_due(const CallView &call, Role role, uint64_t now_ns) {
    if (!has_passed_new_mark(call, store::stuck_age_ns(call, now_ns)))
        return;
    // A blocker is younger than most of its victims, and need not be stuck itself.
    if (store::is_loop_span(call)) {
        const CallView blocker = report::unlogged_blocker_of(call.thread, {call.start_ns, now_ns});
        // If its line has been held back, that counts once, and not once for each victim.
        if (blocker.row != nullptr && blocker.slot->reported_generation != blocker.generation)
            report_stuck(blocker, Role::root_cause, now_ns);
    }
    report_stuck(call, role, now_ns);
}

} // namespace

bool is_stuck_line_due(uint32_t thread, uint64_t now_ns) {
    bool is_due = false;
    for_each_stuck_call(now_ns, [&](const CallView &call) {
        is_due = is_due || (call.thread == thread &&
                            has_passed_new_mark(call, store::stuck_age_ns(call, now_ns)));
    });
    return is_due;
}

void post_stuck_calls(uint64_t now_ns) {
    CallView oldest;
    bool any_is_due = false;
    for_each_stuck_call(now_ns, [&](const CallView &call) {
        if (oldest.slot == nullptr || call.start_ns < oldest.start_ns)
            oldest = call;
        any_is_due = any_is_due || has_passed_new_mark(call, store::stuck_age_ns(call, now_ns));
    });
    if (!any_is_due)
        return;
    constexpr Role roles[] = {Role::root_cause, Role::oldest, Role::holder, Role::other};
    for (const Role role : roles) {
        for_each_stuck_call(now_ns, [&](const CallView &call) {
            if (role_of(call, oldest) == role)
                report_if_due(call, role, now_ns);
        });
    }
}

} // namespace latmet::monitor
