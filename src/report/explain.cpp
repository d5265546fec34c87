#include "report/explain.hpp"

#include "format/numbers.hpp"
#include "report/cause.hpp"
#include "report/loops.hpp"
#include "stats/packed.hpp"
#include "store/interest.hpp"
#include "store/open_calls.hpp"

namespace latmet::report {
namespace {

void add_cause(const store::CallView &call, const store::Observation &observation,
               stats::OpenCall &described) {
    const os::Usage baseline = call.baseline->load(call.generation);
    os::Usage usage = observation.usage;
    if (baseline.thread != call.thread || usage.thread != call.thread || !call.is_still_open())
        return;
    // The kernel counts a wait for a CPU only when it is over.
    if (usage.runqueue_ns != never)
        usage.runqueue_ns += saturating_subtract(usage.taken_ns, observation.starved_since_ns);
    stats::SlowCall so_far{.ns = call.age_ns(usage.taken_ns)};
    find_cause(baseline, usage, so_far);
    described.cause = so_far.cause;
    // The usage was read a little after the age, and must not add up to more.
    if (so_far.cpu_ns != stats::unknown)
        described.cpu_ns = lesser(so_far.cpu_ns, described.age_ns);
    if (so_far.runqueue_ns != stats::unknown)
        described.runqueue_ns = lesser(so_far.runqueue_ns, described.age_ns - described.cpu_ns);
}

void add_observation(const store::CallView &call, stats::OpenCall &described, Allocator allocator) {
    const store::ObservationsGuard observations;
    const store::Observation *observation = observations.find(call.thread);
    if (observation == nullptr || !observation->latest.was_seen_since(call.start_ns))
        return;
    if (stats::Wait wait = observation->latest; stats::keep(wait, allocator))
        copy_wait(wait, described);
    const store::Row *label_row = observation->latest.holder_label_row;
    if (label_row != nullptr && !label_row->shows_labels.load_relaxed())
        described.holder_label = {};
    const store::Interest interest = store::interest_in(call);
    if (interest.cause)
        add_cause(call, *observation, described);
    if (interest.stack != settings::Stack::off) {
        described.stack = list_frames(observation->stack, allocator);
        // The wait keeps the holder's last known stack for a slow line. This needs a current one.
        if (observation->holder != nullptr && !observation->holder->stack.empty())
            described.holder_stack = list_frames(observation->latest.holders_stack, allocator);
    }
}

} // namespace

stats::OpenCall describe_open_call(const store::CallView &call, Text label, uint64_t now_ns,
                                   Allocator allocator) {
    stats::OpenCall described{call.row->path, label, call.thread, call.age_ns(now_ns)};
    if (label.empty()) {
        const store::Label enclosing = store::enclosing_label_of(call);
        if (Text in = enclosing.text(); !in.empty() && allocator.keep(in))
            described.in = in;
    }
    const store::TraceId trace = store::trace_of(call);
    if (Text id = trace.text(); !id.empty() && allocator.keep(id))
        described.trace_id = id;
    described.stage = store::stage_of(call).name;
    if (!call.is_span())
        add_observation(call, described, allocator);
    else if (store::is_loop_span(call))
        explain_open_loop_span(call, described, allocator);
    call.row->hide_secrets_of(described);
    if (call.end_row != nullptr)
        call.end_row->hide_secrets_of(described);
    return described;
}

void add_wait_to_slow_call(store::Wait &wait, const store::StackCounts::Commonest &commonest,
                           store::KeptSlowCall &facts, Allocator allocator) {
    if (facts.row->stack.load_relaxed() != settings::Stack::off) {
        wait.holder_stack = list_frames(wait.holders_stack, allocator);
        wait.stack = list_frames(commonest.stack, allocator);
    }
    if (!wait.stack.empty()) {
        format::ShortString<41> seen;
        seen << format::Whole{commonest.seen} << '/' << format::Whole{commonest.observations};
        if (Text text = seen.text(); allocator.keep(text))
            facts.stack_seen = text;
    }
    copy_wait(wait, facts);
    facts.holder_label_row = wait.holder_label_row;
}

Slice<const Text> list_frames(const stacks::Stack &stack, Allocator allocator) {
    Text *frames = !stack.empty() ? allocator.make<Text>(stack.item_count()) : nullptr;
    if (frames == nullptr)
        return {};
    for (size_t i = 0; i < stack.item_count(); i++) {
        format::ShortString<stacks::Stack::max_item_size> item;
        stack.put_item(item, i);
        frames[i] = item.text();
        if (!allocator.keep(frames[i]))
            return {};
    }
    return {frames, stack.item_count()};
}

} // namespace latmet::report
