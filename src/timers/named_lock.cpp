// Unlocking is not instrumented, so a waiter sees a holder only when its wait begins, and the
// monitor only now and then. A holder that was not seen for most of the wait is still named, unless
// one of these shows that it cannot have held the lock for that long:
//
//   - The monitor saw another holder.
//   - Another named wait for the lock ended, so the lock changed hands.
//   - The holder's call began too late or ended too early.
#include "timers/named_lock.hpp"

#include "os/clock.hpp"
#include "os/seccomp.hpp"
#include "store/holds.hpp"
#include "store/open_calls.hpp"
#include "store/thread.hpp"

namespace latmet::store {

// A thread's recent waits for named locks.
struct PastWaits {
    // A wait explains a call that is at most this many times as long.
    static constexpr uint64_t reach = 4;

    struct Entry {
        uint64_t resource = 0;
        Stretch time{0, 0};
        Stretch steady = {}; // the longest part in which no other named wait for the lock ended
        // What was seen when the wait began.
        Holding holding = {};
        HoldersCall holders_call = {};
        Label holders_label = {};
        uint64_t released_by_ns = never;

        // A call that ends after this, and contains the wait, is too long to be explained by it.
        uint64_t expiry_ns() const { return time.from_ns + reach * time.ns(); }
    };

    Entry &least_useful() {
        Entry *found = entries;
        for (Entry &entry : entries) {
            if (entry.expiry_ns() < found->expiry_ns())
                found = &entry;
        }
        return *found;
    }

    Entry entries[1 + reach];
    Entry *current = nullptr;
    uint32_t fork_generation = 0; // in which `current` began
};

} // namespace latmet::store

namespace latmet::timers {
namespace {

using store::PastWaits;
using store::Stretch;

// With more threads that declare holds, a waiter leaves the search of them to the monitor.
constexpr size_t most_searched_threads = 128;

// When the named waits for one lock have ended. Locks may share an entry, which can only cost a
// wait its holder.
class Handovers {
public:
    static Handovers &of(uint64_t resource) {
        static constinit Handovers table[64];
        return table[resource * 0x9e3779b97f4a7c15 >> 58];
    }

    // Notes the end of a wait, and returns the longest part of it in which no other wait ended.
    Stretch add(Stretch wait) {
        const os::LockGuard guard(lock_);
        const Stretch earlier = long_gap_.within(wait);
        const Stretch gap{last_ns_, wait.to_ns};
        last_ns_ = wait.to_ns;
        const bool is_earlier_longer = earlier.ns() > gap.within(wait).ns();
        // A gap is kept for as long as it can be most of a wait that is still to end.
        if (is_earlier_longer) {
            waited_ns_ = greater(waited_ns_, earlier.ns());
        } else if (wait.to_ns - long_gap_.to_ns >= waited_ns_) {
            long_gap_ = gap;
            waited_ns_ = gap.within(wait).ns();
        }
        return is_earlier_longer ? earlier : gap.within(wait);
    }

private:
    os::Lock lock_;
    uint64_t last_ns_ = 0;
    Stretch long_gap_{0, 0};
    uint64_t waited_ns_ = 0; // the most of `long_gap_` that any wait has covered
};

void note_first_holder(const store::Awaited &awaited, uint32_t waiter, PastWaits::Entry &entry) {
    const bool needs_search = !awaited.state.is_known || awaited.state.has_readers;
    if (needs_search && store::holds_count() > most_searched_threads)
        return;
    const store::Holding holding = store::find_holding(awaited, waiter);
    // The waiter's own ID in a shared lock may be that of a thread in another PID namespace.
    if (holding.thread == 0 || (holding.thread == waiter && awaited.state.may_be_shared))
        return;
    store::Thread *holder = store::thread_with_id(holding.thread);
    if (holder != nullptr)
        entry.holders_call = store::read_holders_call(*holder, entry.holders_label);
    if (holder != nullptr || os::is_own_thread(holding.thread))
        entry.holding = holding;
}

// Returns the longest named wait in the call, or null if it is too short to explain the call.
const PastWaits::Entry *longest_wait_in(Stretch call) {
    const store::Thread *thread = store::current_thread();
    if (thread == nullptr || thread->past_waits == nullptr)
        return nullptr;
    const PastWaits::Entry *longest = nullptr;
    for (const PastWaits::Entry &entry : thread->past_waits->entries) {
        const bool is_longest = longest == nullptr || entry.time.ns() >= longest->time.ns();
        if (entry.resource != 0 && entry.time.from_ns >= call.from_ns && is_longest)
            longest = &entry;
    }
    return longest != nullptr && longest->time.ns() >= call.ns() / PastWaits::reach ? longest
                                                                                    : nullptr;
}

// Whether the holder that the monitor saw may have held the lock for most of `whole`.
bool is_main_holder(const store::Wait &wait, Stretch whole, Stretch steady) {
    if (!wait.has_holder() || Stretch{wait.from_ns, wait.to_ns}.is_most_of(whole))
        return wait.has_holder();
    const store::HoldersCall &call = wait.holders_main_call;
    const Stretch in_calls{lesser(call.busy_since_ns, wait.from_ns),
                           greater(call.ended_by_ns(), wait.to_ns)};
    const bool was_seen_while_steady = wait.to_ns >= steady.from_ns && wait.from_ns <= steady.to_ns;
    return was_seen_while_steady &&
           wait.behind_holder.within(in_calls).within(steady).is_most_of(whole);
}

void keep_holder_if(bool is_main, store::Wait &wait) {
    if (!is_main)
        return wait.clear_holder();
    wait.set_holders_call(wait.holders_main_call);
    if (!wait.holder_in.empty()) {
        wait.holder_name = {};
        wait.holders_stack = {};
    }
}

// The same for the holder at the start of a named wait. `seen` is what the monitor saw of that
// wait.
bool is_main_holder(const PastWaits::Entry &named, const store::Wait &seen) {
    const bool was_followed = seen.has_holder() && seen.holder != named.holding.thread;
    const Stretch possible{0, lesser(named.released_by_ns, was_followed ? seen.from_ns : never)};
    return named.holding.thread != 0 && named.steady.from_ns == named.time.from_ns &&
           possible.within(named.steady).is_most_of(named.time);
}

void take_first_holder(const PastWaits::Entry &named, store::Wait &wait, os::ThreadName &name) {
    wait.clear_holder();
    wait.holder = named.holding.thread;
    wait.holders = named.holding.count;
    wait.set_holders_call(named.holders_call);
    if (wait.holder_in.empty() && os::may_read_files()) {
        name = os::read_thread_name(named.holding.thread);
        wait.holder_name = name.text();
    }
}

} // namespace

void begin_lock_wait(uint64_t resource, os::HostLock lock) {
    store::Thread *thread = store::current_thread();
    if (thread == nullptr || resource == 0)
        return;
    const uint32_t waiter = thread->id.load_relaxed();
    const store::Awaited awaited{resource, lock, os::state_of(lock), true};
    thread->lock_wait.begin(waiter, awaited);
    if (thread->past_waits == nullptr)
        thread->past_waits = os::lasting_memory.make<PastWaits>(os::Need::detail);
    if (PastWaits *past = thread->past_waits) {
        past->current = &past->least_useful();
        past->fork_generation = os::fork_generation();
        const uint64_t now_ns = os::now();
        *past->current = {resource, {now_ns, now_ns}};
        note_first_holder(awaited, waiter, *past->current);
    }
}

void end_lock_wait() {
    store::Thread *thread = store::current_thread();
    if (thread == nullptr)
        return;
    thread->lock_wait.end();
    PastWaits *past = thread->past_waits;
    // A fork child frees the memory of the holder's call.
    if (past == nullptr || past->current == nullptr ||
        past->fork_generation != os::fork_generation())
        return;
    PastWaits::Entry &entry = *past->current;
    past->current = nullptr;
    entry.time.to_ns = os::now();
    entry.steady = Handovers::of(entry.resource).add(entry.time);
    entry.released_by_ns = entry.holders_call.ended_by_ns();
}

void settle_holder(Stretch call, store::Wait &wait, os::ThreadName &holder_name) {
    const PastWaits::Entry *named = longest_wait_in(call);
    const bool monitor_saw_it =
        named != nullptr && wait.to_ns > named->time.from_ns && wait.from_ns <= named->time.to_ns;
    if (!monitor_saw_it) {
        // If the monitor saw some other wait, the named one wins only by covering half of the call.
        const bool explains_call =
            named != nullptr && (wait.to_ns == 0 || named->time.ns() >= call.ns() / 2);
        if (!explains_call || !is_main_holder(*named, {}))
            return keep_holder_if(is_main_holder(wait, wait.whole.within(call), {}), wait);
        wait = {};
        return take_first_holder(*named, wait, holder_name);
    }
    const bool first_is_main = is_main_holder(*named, wait);
    const bool is_same_holder = wait.holder_pid == 0 && wait.holder == named->holding.thread;
    if (is_same_holder)
        wait.from_ns = named->time.from_ns;
    const bool seen_is_main = is_main_holder(wait, named->time, named->steady);
    // One thread may have held the lock in two calls, of which the monitor saw only the short one.
    const bool first_call_is_better = is_same_holder && named->holders_call.call.row != nullptr &&
                                      wait.main_call_ns <= named->time.ns() / 2;
    if (first_is_main && (!seen_is_main || first_call_is_better))
        take_first_holder(*named, wait, holder_name);
    else
        keep_holder_if(seen_is_main, wait);
}

} // namespace latmet::timers
