#pragma once

#include "os/atomic.hpp"
#include "os/guards.hpp"
#include "os/time.hpp"

namespace latmet::os {

// A mutex that a fork child finds free, whoever held it. No lock is taken before a fork, since that
// could deadlock with the host's own fork handlers. So whatever a lock guards is either reset in
// the child or valid after each single store.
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

    // Whether this thread has one, as it may if a signal handler has interrupted it.
    static bool any_here();

private:
    Lock &lock_;
};

// The same, if the lock is free.
class TryLockGuard : Guard {
public:
    explicit TryLockGuard(Lock &lock);
    ~TryLockGuard();

    bool is_held() const { return is_held_; }

private:
    Lock &lock_;
    bool is_held_;
};

// Something to wait for. Take a ticket, check the condition, then wait with that ticket.
class Event {
public:
    uint32_t ticket() const { return count_.load_seq_cst(); }
    // Gives false once the deadline, a time of the monotonic clock, has passed.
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

// Never 0, and different in a child from what it was in every ancestor.
uint32_t fork_generation();

// At first use, before any lock is taken.
void remember_process();
// Once the first use is under way. Whatever is set up from now on belongs to this process.
void claim_process();

// In a fork child, before anything else.
void begin_fork_generation();

// True in a child for which our fork handler has not run: inside an earlier handler of the host's,
// after a bare clone, or if the fork overlapped latmet's first use. The monitor's threads and the
// published files that it knows of are its parent's.
bool forked_unannounced();

// For waits that no Event covers. Gives false if the deadline passes first.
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
