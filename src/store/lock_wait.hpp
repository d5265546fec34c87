#pragma once

#include "os/lock.hpp"
#include "os/pthread_locks.hpp"

namespace latmet::store {

// What a thread waits for.
struct Awaited {
    uint64_t resource = 0;  // the address under which its holders declare it; 0 if there is no wait
    os::HostLock lock = {}; // its kind is `none` unless the resource is a pthread lock
    os::LockState state = {};
    bool is_lock = false;     // of any kind, so a thread can wait for its own hold
    bool has_timeout = false; // or may have one
};

// The named lock that a thread is waiting for. The host may free the lock soon after the waiter
// gets it. So `end` blocks the waiter while another thread is reading the lock.
class LockWait {
public:
    void begin(uint32_t waiter, const Awaited &awaited) {
        const os::LockGuard guard(lock_);
        resource_.store_relaxed(awaited.resource);
        awaited_ = awaited.lock;
        waiter_ = waiter;
        waits_for_itself_ = awaited.state.owner == waiter;
    }

    void end() { begin(0, {}); }

    // A quick test, which needs no lock.
    bool may_be_for(uint64_t resource) const { return resource_.load_relaxed() == resource; }

    // The result has no resource if `waiter` is not waiting for a named lock.
    Awaited read(uint32_t waiter) {
        const os::LockGuard guard(lock_);
        if (waiter_ != waiter || resource_.load_relaxed() == 0)
            return {};
        os::LockState state = os::state_of(awaited_);
        // The waiter has just got the lock, and has yet to call `end`.
        if (state.owner == waiter && !waits_for_itself_)
            state.owner = 0;
        return {resource_.load_relaxed(), awaited_, state, true};
    }

private:
    os::Atomic<uint64_t> resource_;
    os::HostLock awaited_;
    os::Lock lock_;
    uint32_t waiter_ = 0;
    bool waits_for_itself_ = false;
};

} // namespace latmet::store
