// Locks and events that survive a fork, and the fork generation on which they rely.
#pragma once

#include "os/atomic.hpp"
#include "os/guards.hpp"
#include "os/time.hpp"

namespace latmet::os {

// A mutex that is free in a fork child, whoever held it in the parent. It records its holder's fork
// generation, and a lock from an older generation counts as free.
//
// latmet takes no lock before a fork, since that could deadlock with the host's fork handlers. So
// the data that a Lock guards must either be reset in the child or be valid after every store.
class Lock {
public:
    void lock();
    bool try_lock();
    void unlock();

private:
    void wait_and_lock();

    Atomic<uint32_t> state_; // 0, or the holder's fork generation, with the low bit for waiters
};

class LockGuard : Guard {
public:
    explicit LockGuard(Lock &lock);
    ~LockGuard();

    // Whether the calling thread is inside a guard, as it may be when a signal handler calls exit.
    static bool any_here();

private:
    Lock &lock_;
};

// A guard that takes the lock only if it is free.
class TryLockGuard : Guard {
public:
    explicit TryLockGuard(Lock &lock);
    ~TryLockGuard();

    bool is_held() const { return is_held_; }

private:
    Lock &lock_;
    bool is_held_;
};

// An event count. A waiter takes a ticket, checks its condition, and then waits with that ticket.
// The wait returns at once if `signal` was called after the ticket was taken.
class Event {
public:
    uint32_t ticket() const { return count_.load_seq_cst(); }
    // Returns false once the deadline, a time of the monotonic clock, has passed. It may wake
    // early.
    bool wait(uint32_t ticket, uint64_t deadline_ns);
    void signal();

    template <class Condition>
    bool wait_until(uint64_t deadline_ns, Condition condition) {
        for (;;) {
            const uint32_t taken = ticket();
            if (condition())
                return true;
            if (!wait(taken, deadline_ns))
                return false;
        }
    }

private:
    Atomic<uint32_t> count_;
    Atomic<uint32_t> waiters_;
};

// A number that changes in each fork child. It is never 0, and differs from that of every ancestor.
uint32_t fork_generation();

// Notes the pid, so that a waiter can tell when a fork has left a lock held. Call it at first use,
// before any lock is taken.
void remember_process();
// Notes the pid that owns whatever is set up from now on. See forked_unannounced.
void claim_process();

// Frees every Lock. The fork handler calls this first in the child.
void begin_fork_generation();

// Whether this is a child in which latmet's fork handler has not run. That happens inside an
// earlier handler of the host's, after a raw clone, and when a fork overlaps latmet's first use.
// The threads and published files that such a child knows of are its parent's.
bool forked_unannounced();

// Checks `condition` every millisecond, where no Event signals it. Returns false at the deadline.
template <class Condition>
bool poll_until(uint64_t deadline_ns, Condition condition) {
    Event nothing;
    while (!condition()) {
        const uint64_t now = monotonic_ns();
        if (now >= deadline_ns)
            return false;
        nothing.wait(0, lesser(deadline_ns, now + millisecond));
    }
    return true;
}

} // namespace latmet::os
