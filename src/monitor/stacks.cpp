#include "monitor/stacks.hpp"

#include "monitor/holders.hpp"
#include "stacks/stacks.hpp"
#include "store/open_calls.hpp"

namespace latmet::monitor {
namespace {

using settings::Stack;
using store::Observation;

// A call has one stuck line for a long time, so that is worth a wait. A short stall is soon over.
uint64_t patience_ns(Occasion occasion) {
    return occasion == Occasion::tick ? 200 * millisecond : 20 * millisecond;
}

// Such a holder gets no line of its own, so its stack goes on the lines of those that wait for it.
bool waits_for_untimed_holder(const Observation &entry) {
    return entry.holder != nullptr && entry.holder->path.empty();
}

void request(stacks::Round &round, const Observation &entry) {
    const uintptr_t timer_sp =
        entry.state != nullptr ? store::innermost_call_of(*entry.state).stack_pointer : 0;
    round.request(entry.thread, timer_sp,
                  entry.wants_stack == Stack::all ? stacks::Mode::all : stacks::Mode::on);
}

// Adds this round's stack to the counts of earlier rounds. The counts of a call that has ended pass
// to the call round it, or are dropped if there is none.
void count_stack(Observation &entry, Allocator allocator) {
    using Entry = store::StackCounts::Entry;
    const Observation *before = store::last_observation_of(entry.thread);
    const Slice<const Entry> earlier =
        before != nullptr ? before->stack_counts.entries() : Slice<const Entry>();
    if (entry.state == nullptr || !entry.stack_counts.reserve(earlier.size + 1, allocator))
        return;
    const auto add = [&](Entry counted) {
        const store::CallView call = store::innermost_call_of(*entry.state, counted.call_start_ns);
        counted.call_start_ns = call.start_ns;
        if (call.row != nullptr)
            entry.stack_counts.add(counted);
    };
    for (const Entry &counted : earlier)
        add(counted);
    add({entry.latest.to_ns, 1, entry.stack});
}

} // namespace

void take_stacks(const store::Observations &table, Occasion occasion, const os::Observer &observer,
                 Allocator allocator) {
    bool any_is_wanted = false;
    for (Observation *entry = table.first(); entry != nullptr; entry = entry->next) {
        any_is_wanted = any_is_wanted || entry->wants_stack != Stack::off;
        if (waits_for_untimed_holder(*entry))
            entry->holder->wants_stack = greater(entry->holder->wants_stack, entry->wants_stack);
    }
    if (!any_is_wanted)
        return;
    const auto for_each_wanted = [&](auto visit) {
        for (Observation *entry = table.first(); entry != nullptr; entry = entry->next) {
            if (entry->wants_stack != Stack::off)
                visit(*entry);
        }
    };
    stacks::Round round(os::monotonic_ns() + patience_ns(occasion));
    // With very many threads, there may be time only for the first stacks.
    constexpr bool root_causes_first[] = {true, false};
    for (const bool is_root_cause : root_causes_first) {
        for_each_wanted([&](const Observation &entry) {
            if (entry.is_root_cause() == is_root_cause)
                request(round, entry);
        });
    }
    for_each_wanted([&](Observation &entry) {
        entry.stack = round.stack_of(entry.thread);
        count_stack(entry, allocator);
    });
    for_each_wanted([&](Observation &entry) {
        // The holder may have released the lock before its stack was taken.
        if (waits_for_untimed_holder(entry) && !entry.holder->stack.empty() &&
            still_has_holder(entry, observer))
            entry.latest.holders_stack = entry.holder->stack;
    });
}

} // namespace latmet::monitor
