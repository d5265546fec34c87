#pragma once

#include "os/lock.hpp"
#include "os/pthread_locks.hpp"

namespace latmet::store {

// The named lock that a thread is waiting for. The host may free the lock soon after the waiter
// gets it. So `end` blocks the waiter while another thread is reading the lock's holder.
class LockWait {
public:
    // `holder` is the thread that has the lock now.
    void begin(uint32_t waiter, os::HostLock awaited, uint32_t holder) {
        const os::LockGuard guard(lock_);
        awaited_ = awaited;
        waiter_ = waiter;
        waits_for_itself_ = holder == waiter;
    }

    void end() { begin(0, {}, 0); }

    // Returns false if `waiter` is not waiting for a named lock.
    bool read(uint32_t waiter, os::HostLock &awaited, uint32_t &holder) {
        const os::LockGuard guard(lock_);
        if (waiter_ != waiter || awaited_.kind == os::LockKind::none)
            return false;
        awaited = awaited_;
        holder = os::holder_of(awaited_);
        // The waiter has just got the lock, and has yet to call `end`.
        if (holder == waiter && !waits_for_itself_)
            holder = 0;
        return true;
    }

private:
    os::HostLock awaited_;
    os::Lock lock_;
    uint32_t waiter_ = 0;
    bool waits_for_itself_ = false;
};

} // namespace latmet::store
