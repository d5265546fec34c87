// Finds the thread that holds one of the host's locks. glibc records a mutex's owner and an
// rwlock's writer in the lock itself. With another libc, no holder is known.
//
// A holder is a thread ID, or 0 for none. That thread may be in another process, or may have ended.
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

// Reads the lock directly, so the caller must be sure that it cannot be freed meanwhile.
uint32_t holder_of(HostLock lock);

// Finds the holder of the lock that contains the futex of `wait`, and sets `lock` if there is one.
// Returns 0 for a condition variable, a semaphore, or any memory that is not a valid, held lock.
uint32_t holder_behind(const FutexWait &wait, const OwnMemory &memory, HostLock &lock);

// Works round a bug in glibc: pthread_mutex_trylock can return ENOTRECOVERABLE but leave the mutex
// locked. The next thread would then wait for ever instead of getting the same error.
void undo_try_of_unrecoverable(void *mutex);

} // namespace latmet::os
