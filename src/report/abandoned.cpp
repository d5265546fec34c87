#include "report/abandoned.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "report/explain.hpp"
#include "store/first_call.hpp"
#include "store/stuck_age.hpp"

namespace latmet::report {
namespace {

using store::CallView;

// An idle row counts as having `stuck=off`.
bool may_have_last_line(const store::Row &row) {
    return row.enabled.load_relaxed() && row.stuck_ns.load_relaxed() < settings::meant_to_last;
}

// A fork child that has timed nothing has only copies of its parent's calls, which go on there.
bool has_calls_of_its_own() {
    return store::timing_has_begun.load_relaxed() || store::starts_are_watched.load_relaxed();
}

// A stuck line must not be left with no sequel. The rate limit has bounded the stuck lines, and so
// it bounds these too.
bool admit_last_line(store::Row &row, bool had_stuck_line, uint64_t age_ns, uint64_t now_ns) {
    const os::LockGuard guard(row.lock);
    if (had_stuck_line && row.settings.burst != 0)
        return true;
    return admit_line(row, log::Severity::warning, age_ns, now_ns);
}

// This is not inlined, so that only a call with a line needs its stack.
[[gnu::noinline]] bool post_abandoned(const CallView &call, uint64_t now_ns) {
    os::Scratch memory{size_t{8} * 1024};
    const store::Label label = call.slot->label.read();
    const log::OpenCallEvent event{
        describe_open_call(call, label.text(), now_ns, memory.allocator()),
        static_cast<stats::UnixMs>(os::wall_time_ago(call.age_ns(now_ns)) / millisecond),
        log::EventKind::abandoned};
    return call.is_still_open() && log::post(LOG_WARNING, event);
}

} // namespace

bool post_last_line(const CallView &call) {
    const store::Row &end_row = call.end_row != nullptr ? *call.end_row : *call.row;
    const uint64_t limit_ns = end_row.given_limit_ns(call.limit_in_code_ns);
    const store::LastLine last_line = call.slot->last_line_of(call.generation);
    const bool had_stuck_line = last_line == store::LastLine::stuck;
    // A program with no limits and no stuck lines does not even read the clock here.
    if ((!had_stuck_line && limit_ns >= settings::unset) ||
        last_line == store::LastLine::abandoned || !may_have_last_line(*call.row) ||
        !may_have_last_line(end_row) || !has_calls_of_its_own())
        return false;
    const uint64_t now_ns = os::now();
    if (!had_stuck_line && store::busy_age_ns(call, now_ns) <= limit_ns)
        return false;
    call.slot->note_line(call.generation, store::LastLine::abandoned);
    return admit_last_line(*call.row, had_stuck_line, call.age_ns(now_ns), now_ns) &&
           post_abandoned(call, now_ns);
}

bool abandon_calls_of(store::Thread &thread) {
    // The thread may be leaving from a signal handler that has interrupted latmet.
    if (os::LockGuard::any_here())
        return false;
    bool has_posted = false;
    store::for_each_call_of(thread,
                            [&](const CallView &call) { has_posted |= post_last_line(call); });
    return has_posted;
}

void abandon_all_calls() {
    store::for_each_open_call([](const CallView &call, bool /*is_nested*/) {
        if (post_last_line(call))
            log::flush();
    });
}

} // namespace latmet::report
