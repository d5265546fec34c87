#include "monitor/loops.hpp"

#include "store/blockers.hpp"
#include "store/stuck_age.hpp"

namespace latmet::monitor {
namespace {

using store::CallView;
using store::Observation;
using store::Sleep;

// Whether a loop could be waiting for its next event in this system call.
bool is_idle_call(Text name) {
    // The kernel does not say which call restart_syscall goes on with.
    static constexpr char beginnings[][16] = {"epoll_",  "poll",     "ppoll",    "select",
                                              "pselect", "io_uring", "io_getev", "accept",
                                              "rt_sig",  "pause",    "restart_"};
    for (const char *beginning : beginnings) {
        if (name.starts_with({beginning, strlen(beginning)}))
            return true;
    }
    return false;
}

bool is_in_exempt_call(store::Thread &thread) {
    const CallView call = store::innermost_call_of(thread);
    return call.row != nullptr && (call.row->is_exempt() || store::is_idle_now(call));
}

// Whether the thread is asleep, and surely not because its loop has nothing to do.
bool is_blocked(const Observation &entry) {
    const store::Wait &wait = entry.latest;
    const bool is_named = !wait.syscall.empty() && wait.syscall.data[0] > '9';
    const bool is_real_wait = is_named ? !is_idle_call(wait.syscall) : wait.state == "disk";
    return is_real_wait && (entry.state == nullptr || !is_in_exempt_call(*entry.state));
}

Sleep copy_of_sleep(const Sleep &sleep, Allocator allocator) {
    Sleep copy = sleep;
    const bool is_kept =
        copy.wait.keep(allocator) && (copy.label.empty() || allocator.keep(copy.label));
    return is_kept ? copy : Sleep();
}

// Begins a sleep with this round's observation.
void begin_sleep(const Observation &entry, Sleep &sleep, Allocator allocator) {
    sleep.wait = entry.latest;
    sleep.wait.from_ns = entry.latest.to_ns;
    const CallView call =
        entry.state != nullptr ? store::innermost_call_of(*entry.state) : CallView();
    if (call.row == nullptr)
        return;
    store::Label label = call.slot->label.read();
    if (label.text().empty())
        label = store::enclosing_label_of(call);
    sleep.label = label.text();
    if (!allocator.keep(sleep.label))
        sleep = {};
}

void follow(Observation &entry, Allocator allocator) {
    Sleep &latest = entry.loop->latest;
    if (is_blocked(entry))
        begin_sleep(entry, latest, allocator);
    // If the thread has woken since its wait was read, the label and the stack are of later work.
    if (latest.exists() && !entry.has_not_run())
        latest = {};
    if (latest.exists() && entry.wants_stack != settings::Stack::off)
        latest.stacks = {entry.stack, entry.stack.empty() ? 0U : 1U, 1};

    const Observation *before = store::last_observation_of(entry.thread);
    if (before == nullptr || before->loop == nullptr)
        return;
    const Sleep &last = before->loop->latest;
    // The wait's own start is later than the sleep's if a lock has changed hands meanwhile.
    const bool goes_on = latest.exists() && last.exists() &&
                         before->usage.cpu_ns == entry.usage.cpu_ns &&
                         entry.latest.from_ns <= last.wait.from_ns;
    if (goes_on) {
        latest.wait.from_ns = last.wait.from_ns;
        latest.stacks.seen += last.stacks.seen;
        latest.stacks.observations += last.stacks.observations;
        if (latest.stacks.stack.empty())
            latest.stacks.stack = last.stacks.stack;
    }
    const Sleep &earlier = before->loop->earlier;
    entry.loop->earlier = copy_of_sleep(
        !goes_on && last.expiry_ns() > earlier.expiry_ns() ? last : earlier, allocator);
}

} // namespace

void list_loops(store::Observations *&table, uint64_t now_ns, Allocator allocator) {
    store::for_each_loop_span([&](const CallView &span) {
        table = table != nullptr ? table : allocator.make<store::Observations>();
        Observation *entry =
            table != nullptr ? table->find_or_add(span.thread, allocator) : nullptr;
        if (entry != nullptr && entry->loop == nullptr)
            entry->loop = allocator.make<store::LoopObservation>();
        if (entry != nullptr && entry->loop != nullptr &&
            span.row->stack.load_relaxed() != settings::Stack::off &&
            span.age_ns(now_ns) >= store::alarming_age_ns(span) / store::loop_observations)
            entry->loop->wants_stack = true;
    });
}

void ask_for_stacks_of_loops(const store::Observations &table) {
    for (Observation *entry = table.first(); entry != nullptr; entry = entry->next) {
        if (entry->loop != nullptr && entry->loop->wants_stack && is_blocked(*entry))
            entry->wants_stack = greater(entry->wants_stack, settings::Stack::on);
    }
}

void follow_loops(const store::Observations &table, Allocator allocator) {
    for (Observation *entry = table.first(); entry != nullptr; entry = entry->next) {
        if (entry->loop != nullptr)
            follow(*entry, allocator);
    }
}

bool is_loop_due(uint64_t now_ns, uint64_t slack_ns) {
    bool is_due = false;
    store::for_each_loop_span([&](const CallView &span) {
        const uint64_t interval_ns = span.limit_ns / store::loop_observations;
        if (is_due || !span.row->asks_why() || span.age_ns(now_ns) < interval_ns ||
            store::is_idle_now(span))
            return;
        const store::ObservationsGuard observations;
        const Observation *last = observations.find(span.thread);
        is_due = last == nullptr ||
                 saturating_subtract(now_ns + slack_ns, last->latest.to_ns) >= interval_ns;
    });
    return is_due;
}

} // namespace latmet::monitor
