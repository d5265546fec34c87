// Reads the host's locks. glibc records a mutex's owner and an rwlock's writer in the lock itself.
// With another libc, nothing is known.
#pragma once

#include "os/proc.hpp"

namespace latmet::os {

enum class LockKind : uint8_t { none, mutex, rwlock };
// How a thread wants an rwlock.
enum class Access : uint8_t { unknown, reading, writing };

struct HostLock {
    uint64_t address = 0;
    LockKind kind = LockKind::none;
    Access access = Access::unknown;

    bool operator==(const HostLock &) const = default;
};

struct LockState {
    // A thread's ID, or 0. That thread may have ended, or be in another process or PID namespace.
    uint32_t owner = 0;
    bool is_known = false;
    bool has_readers = false;
    bool may_be_shared = false; // with other processes; glibc says this of every robust mutex
};

// The arguments of a futex call that a thread is blocked in.
struct FutexWait {
    uint64_t address = 0;
    uint32_t operation = 0;
    uint32_t value = 0;
};

// Reads the lock directly, so the caller must be sure that it cannot be freed meanwhile.
LockState state_of(HostLock lock);

// Finds the lock that contains the futex of `wait`. The state is not known for a condition
// variable, a semaphore, or any memory that is not a valid, held lock.
LockState lock_behind(const FutexWait &wait, const OwnMemory &memory, HostLock &lock);

// Works round a bug in glibc: pthread_mutex_trylock can return ENOTRECOVERABLE but leave the mutex
// locked. The next thread would then wait for ever instead of getting the same error.
void undo_try_of_unrecoverable(void *mutex);

} // namespace latmet::os
