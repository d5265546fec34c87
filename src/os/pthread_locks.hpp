// Who holds one of the host's locks. glibc keeps the owner of a mutex and the writer of an rwlock
// in the lock itself. With another libc, no holder is known.
#pragma once

#include "os/proc.hpp"

namespace latmet::os {

enum class LockKind : uint8_t { none, mutex, rwlock };

struct HostLock {
    uint64_t address = 0;
    LockKind kind = LockKind::none;

    bool operator==(const HostLock &) const = default;
};

// The arguments of a futex call that a thread is blocked in.
struct FutexWait {
    uint64_t address = 0;
    uint32_t operation = 0;
    uint32_t value = 0;
};

// Below, a holder is a thread ID or 0. It may be that of another process, or of one that has ended.

// For a lock that is sure to exist.
uint32_t holder_of(HostLock lock);

// Sets `lock` too, if the futex belongs to a lock that has a holder. A condition variable, a
// semaphore and anything else that does not look just like one gives 0.
uint32_t holder_behind(const FutexWait &wait, const OwnMemory &memory, HostLock &lock);

// glibc's pthread_mutex_trylock can give ENOTRECOVERABLE and keep the mutex, so that the next
// thread waits for ever where it would have been told the same.
void undo_try_of_unrecoverable(void *mutex);

} // namespace latmet::os
