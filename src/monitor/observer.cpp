#include "monitor/observer.hpp"

#include "log/sink.hpp"
#include "monitor/deadlocks.hpp"
#include "monitor/holders.hpp"
#include "monitor/loops.hpp"
#include "monitor/other_processes.hpp"
#include "monitor/peers.hpp"
#include "monitor/stacks.hpp"
#include "os/clock.hpp"
#include "stacks/stacks.hpp"
#include "store/interest.hpp"
#include "store/open_calls.hpp"
#include "store/stuck_age.hpp"

namespace latmet::monitor {
namespace {

using store::CallView;
using store::Observation;
using store::Observations;

// Bounds the share of a CPU that observing takes. A round's CPU time, multiplied by a price, is a
// debt that the passing of time pays off.
class Budget {
public:
    bool allows(Occasion occasion, uint64_t now_ns) const {
        return now_ns >=
               (occasion == Occasion::tick ? next_tick_ns_ : next_stall_ns_.load_relaxed());
    }

    void charge(Occasion occasion, uint64_t began_ns, uint64_t cpu_ns, size_t threads) {
        const bool is_large = threads > many_threads;
        const uint64_t cost_ns = (is_large ? large_price : small_price) * cpu_ns;
        // Ticks go on whatever the debt, so it must be bounded, or it could last long after them.
        const uint64_t debt_ns =
            lesser(saturating_subtract(paid_until_ns_, began_ns), 2 * credit_ns);
        paid_until_ns_ = began_ns + debt_ns + cost_ns;
        next_stall_ns_.store_relaxed(saturating_subtract(paid_until_ns_, is_large ? 0 : credit_ns));
        // Stuck lines need ticks, so a tick is skipped only after a large one.
        if (occasion == Occasion::tick && is_large)
            next_tick_ns_ = began_ns + cost_ns;
    }

private:
    static constexpr size_t many_threads = 32;
    static constexpr uint64_t large_price = 40;
    static constexpr uint64_t small_price = 15;
    // Small rounds between ticks may run this far into debt, so that a burst of stalls is
    // explained.
    static constexpr uint64_t credit_ns = 3 * second;

    uint64_t paid_until_ns_ = 0;
    uint64_t next_tick_ns_ = 0;
    os::Atomic<uint64_t> next_stall_ns_;
};

constinit Budget budget;

template <class Visit>
void for_each_call_with_thread(Visit visit) {
    for (store::Thread *thread = store::first_thread(); thread != nullptr; thread = thread->next)
        store::for_each_call_of(*thread, visit);
}

// An idle wait says nothing of why a call is slow, so a call is not observed during one.
uint64_t age_for_observing(const CallView &call, uint64_t now_ns) {
    return store::is_idle_now(call) ? 0 : store::busy_age_ns(call, now_ns);
}

// Returns null if there are none.
Observations *list_overdue_threads(uint64_t now_ns, Allocator allocator) {
    Observations *table = nullptr;
    for_each_call_with_thread([&](const CallView &call) {
        const store::Interest interest = store::interest_in(call);
        const uint64_t age_ns = age_for_observing(call, now_ns);
        const bool is_overdue = age_ns > call.limit_ns || age_ns >= interest.interval_ns ||
                                store::is_stuck(call, now_ns);
        if (!is_overdue || !call.row->enabled.load_relaxed())
            return;
        table = table != nullptr ? table : allocator.make<Observations>();
        Observation *entry =
            table != nullptr ? table->find_or_add(call.thread, allocator) : nullptr;
        if (entry == nullptr)
            return;
        entry->state = call.owner;
        entry->call_start_ns = greater(entry->call_start_ns, call.start_ns);
        entry->wants_cause = entry->wants_cause || interest.cause;
        entry->wants_stack = greater(entry->wants_stack, interest.stack);
    });
    return table;
}

bool is_same(const store::Wait &a, const store::Wait &b) {
    const bool peers_differ = a.has_peer_answer && b.has_peer_answer && a.peer != b.peer;
    // A file lock's holder is looked for only at a stuck line, so it comes late in its wait.
    const bool holder_came_late = a.locked_descriptor >= 0 && !a.has_holder();
    const bool is_same_holder =
        a.holder == b.holder && (a.holder_pid == b.holder_pid || holder_came_late);
    // A thread that spins or polls for a resource is in one wait, whatever its state.
    if (a.has_holder() && is_same_holder && a.resource == b.resource)
        return true;
    return !peers_differ && a.descriptor == b.descriptor && is_same_holder && a.state == b.state &&
           a.wait == b.wait && a.syscall == b.syscall && a.file == b.file;
}

// Copies a wait out of the last round's memory.
store::Wait copy_of(const store::Wait &wait, Allocator allocator) {
    store::Wait copy = wait;
    return copy.keep(allocator) ? copy : store::Wait();
}

// Returns false if the thread has ended.
bool read_wait(Observation &entry, const Observation *before, Occasion occasion,
               const os::Observer &observer, Allocator allocator) {
    const bool is_still_asleep =
        before != nullptr && !before->latest.is_running() && before->has_not_run();
    if (is_still_asleep && occasion == Occasion::short_stall) {
        static_cast<os::Wait &>(entry.latest) = copy_of(before->latest, allocator);
        entry.usage = before->usage;
        entry.usage.taken_ns = os::now();
        return true;
    }
    if (!observer.observe(entry.thread, entry.latest, entry.usage.cpu_ns))
        return false;
    if (entry.wants_cause)
        os::read_usage_of_other(entry.thread, entry.usage);
    return true;
}

// Joins the latest observation to the earlier ones of the same wait.
void continue_wait(const store::Wait &before, store::Wait &latest, Allocator allocator) {
    latest.from_ns = before.from_ns;
    latest.behind_holder = before.behind_holder;
    if (before.main_call_ns <= latest.main_call_ns)
        return;
    const store::Wait copy = copy_of(before, allocator);
    latest.holders_main_call = copy.holders_main_call;
    latest.main_call_ns = copy.main_call_ns;
}

// An earlier wait had ended, or its holder had changed, by the time of the latest observation.
void bound_earlier_wait(store::Wait &earlier, const store::Wait &latest) {
    earlier.behind_holder.to_ns = lesser(earlier.behind_holder.to_ns, latest.to_ns);
    if (earlier.resource != latest.resource)
        earlier.whole.to_ns = lesser(earlier.whole.to_ns, latest.to_ns);
}

void carry_over(const Observation &before, Observation &entry, Allocator allocator) {
    const bool is_behind_same_holder = before.latest.resource == entry.latest.resource &&
                                       before.latest.holder == entry.latest.holder;
    entry.ticks_behind_holder += is_behind_same_holder ? before.ticks_behind_holder : 0;
    entry.awaited_ns = greater(entry.awaited_ns, before.awaited_ns);
    const bool has_not_run = before.usage.cpu_ns == entry.usage.cpu_ns;
    if (has_not_run && entry.latest.is_running())
        entry.starved_since_ns = lesser(entry.starved_since_ns, before.starved_since_ns);
    const bool is_same_wait = is_same(before.latest, entry.latest);
    const bool is_same_resource = before.latest.resource == entry.latest.resource;
    entry.latest.whole.from_ns =
        is_same_resource ? before.latest.whole.from_ns : before.latest.to_ns;
    if (is_same_wait)
        continue_wait(before.latest, entry.latest, allocator);
    else
        entry.latest.behind_holder.from_ns = before.latest.to_ns;
    if (is_same_wait && has_not_run)
        entry.latest.holders_stack = before.latest.holders_stack;
    const store::Wait &longest =
        is_same_wait ? *before.longest_before : before.longest_since(entry.call_start_ns);
    // Most stuck threads have had only one wait, and so need no room for another.
    if (auto *earlier = longest.to_ns != 0 ? allocator.make<store::Wait>() : nullptr) {
        *earlier = copy_of(longest, allocator);
        bound_earlier_wait(*earlier, entry.latest);
        entry.longest_before = earlier;
    }
}

// Returns false if the thread has ended.
bool observe_thread(Observation &entry, Occasion occasion, const os::Observer &observer,
                    Allocator allocator) {
    const uint64_t now_ns = os::now();
    const Observation *before = store::last_observation_of(entry.thread);
    if (!read_wait(entry, before, occasion, observer, allocator))
        return false;
    entry.latest.from_ns = entry.latest.to_ns = now_ns;
    if (entry.latest.is_running())
        entry.starved_since_ns = entry.usage.taken_ns;
    if (entry.state == nullptr)
        entry.state = store::thread_with_id(entry.thread);
    if (entry.state != nullptr)
        entry.path = store::innermost_path_of(*entry.state);
    entry.ticks_behind_holder = occasion == Occasion::tick ? 1 : 0;
    return true;
}

// Says once why the waits of blocked threads lack their details.
void explain_denial(const Observations &table, const os::Observer &observer) {
    static constinit bool has_explained;
    const Observation *blocked = table.first();
    while (blocked != nullptr && (blocked->latest.state.empty() || blocked->latest.is_running()))
        blocked = blocked->next;
    if (has_explained || blocked == nullptr || !observer.is_denied())
        return;
    has_explained = true;
    log::post_trouble("blocked threads have no syscall, file, peer, holder or stack", {},
                      "the process is not dumpable, as after setuid; call "
                      "prctl(PR_SET_DUMPABLE, 1) after it drops root, as in latmet-why(7)");
}

void observe_all(Observations &table, Occasion occasion, Allocator allocator) {
    const os::Observer observer(allocator);
    // A holder is added to the end of the list, so this loop reaches it too.
    for (Observation *entry = table.first(); entry != nullptr; entry = entry->next) {
        if (observe_thread(*entry, occasion, observer, allocator))
            find_holder(*entry, table, observer, allocator);
    }
    explain_denial(table, observer);
    name_holders(table, allocator);
    find_file_lock_holders(table, occasion == Occasion::tick, allocator);
    find_peers(table, allocator);
    for (Observation *entry = table.first(); entry != nullptr; entry = entry->next) {
        if (const Observation *before = store::last_observation_of(entry->thread))
            carry_over(*before, *entry, allocator);
    }
    find_deadlocks(table, observer);
    ask_for_stacks_of_loops(table);
    take_stacks(table, occasion, observer, allocator);
    follow_loops(table, allocator);
}

// The CPU time of this thread, and of the one that unwinds stacks for it.
uint64_t own_cpu_time() {
    uint64_t ns = 0;
    os::read_cpu_time(0, ns);
    return ns + stacks::unwinder_cpu_ns();
}

} // namespace

bool observe_threads(uint64_t now_ns, Occasion occasion) {
    const uint64_t began_ns = os::monotonic_ns();
    if (!budget.allows(occasion, began_ns))
        return false;
    store::begin_observations();
    os::Scratch memory(size_t{32} * 1024);
    Observations *table = list_overdue_threads(now_ns, memory.allocator());
    list_loops(table, now_ns, memory.allocator());
    if (table == nullptr) {
        store::publish_observations(nullptr, memory);
        return true;
    }
    const uint64_t cpu_before_ns = own_cpu_time();
    observe_all(*table, occasion, memory.allocator());
    store::publish_observations(table, memory);
    budget.charge(occasion, began_ns, saturating_subtract(own_cpu_time(), cpu_before_ns),
                  table->size());
    return true;
}

bool is_short_stall_due() {
    if (!budget.allows(Occasion::short_stall, os::monotonic_ns()))
        return false;
    const uint64_t now_ns = os::now();
    // An observation that would be due before the next poll is better early than late.
    const uint64_t slack_ns = store::polling_interval_ns() / 2;
    bool is_due = false;
    for_each_call_with_thread([&](const CallView &call) {
        const uint64_t interval_ns = store::interest_in(call).interval_ns;
        if (is_due || call.age_ns(now_ns) < interval_ns ||
            age_for_observing(call, now_ns) < interval_ns)
            return;
        const store::ObservationsGuard observations;
        const Observation *last = observations.find(call.thread);
        is_due = last == nullptr || !last->latest.was_seen_since(call.start_ns) ||
                 saturating_subtract(now_ns + slack_ns, last->latest.to_ns) >= interval_ns;
    });
    return is_due || is_loop_due(now_ns, slack_ns);
}

} // namespace latmet::monitor
