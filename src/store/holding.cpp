#include "store/holding.hpp"

#include "store/holds.hpp"
#include "store/open_calls.hpp"

namespace latmet::store {
namespace {

// When the thread's oldest open call began, or `never` if it has none. A call that is meant to
// last, such as a main loop, says nothing of how long the thread has held anything.
uint64_t busy_since_ns(Thread *thread) {
    uint64_t since_ns = never;
    if (thread == nullptr)
        return since_ns;
    for_each_call_of(*thread, [&](const CallView &call) {
        if (call.row->stuck_ns.load_relaxed() != settings::meant_to_last)
            since_ns = lesser(since_ns, call.start_ns);
    });
    return since_ns;
}

// Keeps the thread with the earliest time. Among equals it keeps the first that is offered.
struct Earliest {
    uint32_t thread = 0;
    uint64_t ns = never;

    void offer(uint32_t candidate, uint64_t candidates_ns) {
        if (thread == 0 || candidates_ns < ns)
            *this = {candidate, candidates_ns};
    }
};

struct DeclaredHolders {
    Earliest oldest;
    uint32_t count = 0;
    bool any_is_exclusive = false;
    Earliest oldest_possible; // of the threads that have more holds than they can list
};

DeclaredHolders find_declared_holders(uint64_t resource, uint32_t except) {
    DeclaredHolders found;
    for (const Holds *holds = first_holds(); holds != nullptr; holds = holds->next) {
        const uint32_t thread = holds->thread();
        const Hold hold = holds->hold_on(static_cast<uintptr_t>(resource));
        if (thread == 0 || thread == except || hold == Hold::none || holds->thread() != thread)
            continue;
        const uint64_t since_ns = busy_since_ns(thread_with_id(thread));
        if (hold == Hold::possible) {
            found.oldest_possible.offer(thread, since_ns);
            continue;
        }
        found.oldest.offer(thread, since_ns);
        found.count++;
        found.any_is_exclusive = found.any_is_exclusive || hold == Hold::exclusive;
    }
    return found;
}

Holding choose_among(const DeclaredHolders &holders) {
    // A second hold beside an exclusive one means that one of them is out of date, as while a
    // condition variable has released a guard's mutex.
    if (holders.any_is_exclusive)
        return {.thread = holders.count == 1 ? holders.oldest.thread : 0};
    if (are_holds_missing())
        return {};
    if (holders.oldest_possible.thread == 0)
        return {holders.oldest.thread, holders.count > 1 ? holders.count : 0};
    const bool is_surely_oldest = holders.oldest.ns < holders.oldest_possible.ns;
    return is_surely_oldest ? Holding{holders.oldest.thread} : Holding{.is_past_bound = true};
}

// Of the threads in a named wait to write the resource, returns the one that came first, or 0.
uint32_t first_waiting_writer(uint64_t resource) {
    Earliest first;
    for (Thread *thread = first_thread(); thread != nullptr; thread = thread->next) {
        if (!thread->lock_wait.may_be_for(resource))
            continue;
        const uint32_t id = thread->id.load_relaxed();
        const Awaited awaited = thread->lock_wait.read(id);
        if (awaited.resource == resource && awaited.lock.access == os::Access::writing)
            first.offer(id, innermost_call_of(*thread).start_ns);
    }
    return first.thread;
}

} // namespace

Holding find_holding(const Awaited &awaited, uint32_t waiter) {
    if (awaited.state.is_known && !awaited.state.has_readers)
        return {awaited.state.owner};
    const DeclaredHolders declared =
        find_declared_holders(awaited.resource, awaited.is_lock ? 0 : waiter);
    Holding holding = choose_among(declared);
    // If the lock is not a pthread lock, only the guards' holds can show that readers have it.
    const bool guards_are_reading = awaited.lock.kind == os::LockKind::none &&
                                    declared.count != 0 && !declared.any_is_exclusive;
    const bool is_behind_writer = awaited.lock.access == os::Access::reading &&
                                  (awaited.state.has_readers || guards_are_reading);
    if (!is_behind_writer)
        return holding;
    if (const uint32_t writer = first_waiting_writer(awaited.resource))
        return {writer};
    holding.lacks_writer = true;
    return holding;
}

bool has_declared_hold(uint32_t thread, uint64_t resource) {
    const Holds *holds = first_holds();
    while (holds != nullptr && holds->thread() != thread)
        holds = holds->next;
    return holds != nullptr && holds->hold_on(static_cast<uintptr_t>(resource)) > Hold::possible;
}

uint64_t declared_wait_of(Thread &thread) {
    Node *scopes[max_scope_depth];
    const size_t depth = thread.tree.list_open_scopes(scopes);
    for (const Node *scope : Slice<Node *>{scopes, depth}) {
        if (const uintptr_t resource = scope->awaited.load_relaxed())
            return resource;
    }
    return 0;
}

Text HoldersCall::path() const {
    return call.row != nullptr ? call.row->path : Text();
}

uint64_t HoldersCall::ended_by_ns() const {
    if (call.row == nullptr || call.is_still_open())
        return never;
    // Later calls may have used the slot since, and a call that was cancelled leaves no end.
    const uint64_t ended_ns = call.slot->ended_ns.load_relaxed();
    const uint64_t next_start_ns = call.slot->start_ns.load_relaxed();
    return lesser(ended_ns >= call.start_ns ? ended_ns : never,
                  next_start_ns != call.start_ns ? next_start_ns : never);
}

HoldersCall read_holders_call(Thread &holder, Label &label) {
    HoldersCall seen{innermost_call_of(holder)};
    if (seen.call.row == nullptr)
        return seen;
    const uint64_t since_ns = busy_since_ns(&holder);
    seen.busy_since_ns = since_ns != never ? since_ns : 0;
    if (!seen.call.row->shows_labels.load_relaxed())
        return seen;
    label = seen.call.slot->label.read();
    seen.label_row = seen.call.row;
    if (label.text().empty())
        label = enclosing_label_of(seen.call, &seen.label_row);
    if (seen.call.is_still_open())
        seen.label = label.text();
    return seen;
}

} // namespace latmet::store
