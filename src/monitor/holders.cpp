#include "monitor/holders.hpp"

#include "log/sink.hpp"
#include "monitor/other_processes.hpp"
#include "store/thread.hpp"

namespace latmet::monitor {
namespace {

using store::Awaited;
using store::Holding;
using store::Observation;

// The named lock that the thread waits for, or else the lock that contains its futex.
Awaited awaited_lock_of(const Observation &waiter, const os::Observer &observer) {
    Awaited awaited;
    if (waiter.state != nullptr)
        awaited = waiter.state->lock_wait.read(waiter.thread);
    if (awaited.lock.kind != os::LockKind::none)
        return awaited;
    os::HostLock lock;
    const os::LockState state = observer.lock_behind(waiter.latest.futex, lock);
    // A guard's mutex may be built on a pthread lock. Its holders declare the mutex's address.
    const bool is_part_of_named = awaited.resource != 0;
    if (state.is_known)
        return {is_part_of_named ? awaited.resource : lock.address, lock, state, true,
                waiter.latest.has_timeout};
    return awaited;
}

Holding holding_for(const Observation &waiter, const Awaited &awaited) {
    const Holding holding =
        awaited.resource != 0 ? store::find_holding(awaited, waiter.thread) : Holding();
    const bool has_just_got_it = holding.thread == waiter.thread && !waiter.has_not_run();
    return has_just_got_it ? Holding() : holding;
}

// A lock that has a holder says more than a wait that some scope has declared.
Holding follow_wait(const Observation &waiter, const os::Observer &observer, Awaited &awaited) {
    awaited = awaited_lock_of(waiter, observer);
    const Holding holding = holding_for(waiter, awaited);
    const bool needs_no_more = holding.thread != 0 || holding.lacks_writer;
    const uint64_t declared =
        !needs_no_more && waiter.state != nullptr ? store::declared_wait_of(*waiter.state) : 0;
    if (declared == 0)
        return holding;
    awaited = {.resource = declared, .has_timeout = true};
    return holding_for(waiter, awaited);
}

void explain_bound_on_holds() {
    static constinit bool has_explained;
    if (!has_explained)
        log::post_trouble("a wait has no holder", {},
                          "some thread has more than 16 holds at once; look for a missing "
                          "latmet_hold_end, as in latmet_hold_begin(3)");
    has_explained = true;
}

// A writer that did not use a named lock is known only if it has been observed.
void queue_behind_observed_writer(Observation &reader, const store::Observations &table) {
    Observation *first = nullptr;
    for (Observation *each = table.first(); each != nullptr; each = each->next) {
        const bool is_writer = each->awaited.resource == reader.awaited.resource &&
                               each->awaited.lock.access == os::Access::writing;
        if (is_writer && (first == nullptr || each->call_start_ns < first->call_start_ns))
            first = each;
    }
    if (first == nullptr)
        return;
    reader.holder = first;
    reader.latest.holder = first->thread;
    reader.latest.holders = 0;
    reader.is_holder_certain = true;
}

void read_call_of(Observation &holder, Allocator allocator) {
    store::Label label;
    store::HoldersCall seen;
    if (holder.state != nullptr)
        seen = store::read_holders_call(*holder.state, label);
    if (seen.label.empty() || !allocator.keep(seen.label))
        seen.label = {};
    holder.call = seen;
    holder.path = holder.call.path();
}

} // namespace

void find_holder(Observation &waiter, store::Observations &table, const os::Observer &observer,
                 Allocator allocator) {
    store::Wait &wait = waiter.latest;
    wait.clear_holder();
    const Holding holding = follow_wait(waiter, observer, waiter.awaited);
    wait.resource = waiter.awaited.resource;
    waiter.lacks_writer = holding.lacks_writer;
    if (holding.is_past_bound)
        explain_bound_on_holds();
    const os::LockState &state = waiter.awaited.state;
    if (holding.thread != 0 && state.owner != 0 && state.may_be_shared) {
        check_shared_owner(waiter, table, observer, allocator);
    } else if (os::is_own_thread(holding.thread)) {
        wait.holder = holding.thread;
        wait.holders = holding.count;
        waiter.is_holder_certain = !holding.lacks_writer;
    }
    if (wait.holder != 0 && wait.holder_pid == 0)
        waiter.holder = table.find_or_add(static_cast<uint32_t>(wait.holder), allocator);
}

void name_holders(store::Observations &table, Allocator allocator) {
    for (Observation *waiter = table.first(); waiter != nullptr; waiter = waiter->next) {
        if (waiter->lacks_writer)
            queue_behind_observed_writer(*waiter, table);
        Observation *holder = waiter->holder;
        if (holder == nullptr)
            continue;
        if (!holder->is_awaited)
            read_call_of(*holder, allocator);
        holder->is_awaited = true;
        store::Wait &wait = waiter->latest;
        holder->awaited_ns = wait.to_ns;
        wait.set_holders_call(holder->call);
        if (holder->path.empty())
            wait.holder_name = holder->latest.thread_name;
        wait.holders_main_call = holder->call;
        wait.main_call_ns = saturating_subtract(
            wait.to_ns, greater(holder->call.call.start_ns, waiter->call_start_ns));
    }
}

bool still_has_holder(const Observation &waiter, const os::Observer &observer) {
    Awaited awaited;
    const Holding holding = follow_wait(waiter, observer, awaited);
    const bool is_same_holder = holding.lacks_writer && waiter.lacks_writer
                                    ? waiter.holder != nullptr && waiter.holder->has_not_run()
                                    : holding.thread == waiter.latest.holder;
    return is_same_holder && awaited.resource == waiter.awaited.resource &&
           awaited.has_timeout == waiter.awaited.has_timeout;
}

} // namespace latmet::monitor
