#include "report/loops.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "report/explain.hpp"

namespace latmet::report {
namespace {

using store::CallView;
using store::Sleep;
using store::Stretch;

constexpr Text loop_cause = "loop";

// Returns false if the span has no blocker.
[[gnu::noinline]] bool name_blocker(uint32_t thread, Stretch time, store::Wait &wait,
                                    Allocator allocator) {
    store::Blocker blocker;
    CallView open_call;
    store::find_blocker(thread, time, blocker, open_call);
    if (blocker.row == nullptr)
        return false;
    wait.holder = thread;
    wait.holder_in = blocker.row->path;
    Text label = blocker.label.text();
    if (blocker.row->shows_labels.load_relaxed() && !label.empty() && allocator.keep(label)) {
        wait.holder_label = label;
        wait.holder_label_row = blocker.label_row;
    }
    return true;
}

// A scope with another label is the work of another request, so its wait is not the span's.
bool explains(const Sleep &sleep, Stretch time, Text label) {
    return sleep.exists() && Stretch{sleep.wait.from_ns, sleep.wait.to_ns}.is_most_of(time) &&
           (sleep.label.empty() || sleep.label == label);
}

// Copies the wait in which the thread slept for most of the span, if there is one. A span that is
// still open has `never` as its end, and gets only a wait that goes on.
store::StackCounts::Commonest recall_sleep(uint32_t thread, Stretch time, Text label,
                                           store::Wait &wait, Allocator allocator) {
    const store::ObservationsGuard observations;
    const store::Observation *observation = observations.find(thread, time.to_ns);
    if (observation == nullptr || observation->loop == nullptr)
        return {};
    const Sleep *sleep = &observation->loop->latest;
    if (time.to_ns == never)
        time.to_ns = sleep->wait.to_ns;
    else if (!explains(*sleep, time, label))
        sleep = &observation->loop->earlier;
    if (!explains(*sleep, time, label))
        return {};
    wait = sleep->wait;
    if (!wait.keep(allocator))
        wait = {};
    return sleep->stacks;
}

[[gnu::noinline]] void post_line_of_blocker(const CallView &call, uint64_t now_ns,
                                            Allocator allocator) {
    const store::Label label = call.slot->label.read();
    const log::OpenCallEvent event{
        describe_open_call(call, label.text(), now_ns, allocator),
        static_cast<stats::UnixMs>(os::wall_time_ago(call.age_ns(now_ns)) / millisecond)};
    const os::LockGuard guard(call.row->lock);
    if (call.is_still_open() &&
        admit_culprits_line(*call.row, log::Severity::warning, event.call.age_ns, now_ns) &&
        log::post(LOG_WARNING, event))
        call.slot->note_line(call.generation, store::LastLine::stuck);
}

[[gnu::noinline]] void add_to_slow_call(uint32_t thread, Stretch time, store::KeptSlowCall &facts,
                                        Allocator allocator) {
    store::Wait wait;
    store::StackCounts::Commonest commonest;
    if (name_blocker(thread, time, wait, allocator))
        facts.cause = loop_cause;
    else if (facts.row->is_loop.load_relaxed()) // a stage leaves the wait to its span's line
        commonest = recall_sleep(thread, time, facts.label, wait, allocator);
    if (!wait.state.empty())
        facts.thread = thread;
    add_wait_to_slow_call(wait, commonest, facts, allocator);
}

} // namespace

void explain_open_loop_span(const CallView &span, stats::OpenCall &described, Allocator allocator) {
    store::Wait wait;
    const Stretch so_far{span.start_ns, span.start_ns + described.age_ns};
    if (name_blocker(span.thread, so_far, wait, allocator)) {
        described.cause = loop_cause;
    } else {
        const stacks::Stack stack =
            recall_sleep(span.thread, {span.start_ns}, described.label, wait, allocator).stack;
        if (span.row->stack.load_relaxed() != settings::Stack::off) {
            wait.holder_stack = list_frames(wait.holders_stack, allocator);
            wait.stack = list_frames(stack, allocator);
        }
    }
    if (wait.holder_label_row != nullptr && !wait.holder_label_row->shows_labels.load_relaxed())
        wait.holder_label = {};
    copy_wait(wait, described);
}

void explain_ended_loop_span(uint32_t thread, Stretch time, store::KeptSlowCall &facts,
                             Allocator allocator) {
    add_to_slow_call(thread, time, facts, allocator);
    if (facts.cause != loop_cause)
        return;
    if (const CallView blocker = unlogged_blocker_of(thread, time); blocker.row != nullptr)
        post_line_of_blocker(blocker, time.to_ns, allocator);
}

CallView unlogged_blocker_of(uint32_t thread, Stretch time) {
    store::Blocker blocker;
    CallView call;
    store::find_blocker(thread, time, blocker, call);
    const bool has_had_line =
        call.row != nullptr && call.slot->last_line_of(call.generation) != store::LastLine::none;
    return has_had_line ? CallView() : call;
}

} // namespace latmet::report
