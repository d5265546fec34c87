#include "os/pthread_locks.hpp"

#include "os/atomic.hpp"
#include "os/kernel.hpp"
#include "os/threads.hpp"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {

#ifdef __GLIBC__

namespace {

// From futex(2).
constexpr uint32_t command_mask = 0x7f;
constexpr uint32_t thread_id_mask = 0x3fffffff;

// The bits of a mutex's `__kind`. Those above `protects` say that it is shared or elided.
enum : int { type_mask = 3, robust = 16, inherits = 32, protects = 64, known_bits = 0x3f3 };

// While a writer holds an rwlock and others wait, this is the value of the futex that they wait on.
// It is also the low two bits of `__readers` whenever a writer holds the lock.
constexpr unsigned write_locked = 3;

uint32_t owner_of(const pthread_mutex_t &mutex, const FutexWait &wait) {
    const auto &data = mutex.__data;
    const auto owner = static_cast<uint32_t>(data.__owner);
    const auto word = static_cast<uint32_t>(data.__lock);
    if ((data.__kind & ~known_bits) != 0 || data.__nusers == 0)
        return 0;
    if ((data.__kind & (robust | inherits)) != 0)
        return (word & thread_id_mask) == owner ? owner : 0;
    // With PTHREAD_PRIO_PROTECT, the high bits of the word hold the priority ceiling.
    const bool has_ceiling = (data.__kind & protects) != 0;
    const uint32_t mask = has_ceiling ? 0x7ffff : UINT32_MAX;
    const bool keeps_count = has_ceiling || (data.__kind & type_mask) == PTHREAD_MUTEX_RECURSIVE;
    const bool count_fits_kind = keeps_count == (data.__count != 0);
    const bool is_locked = (word & mask) == 1 || (word & mask) == 2;
    const bool waits_as_for_mutex = (wait.value & mask) == 2;
    return is_locked && waits_as_for_mutex && count_fits_kind ? owner : 0;
}

uint32_t writer_of(const pthread_rwlock_t &rwlock) {
    const auto &data = rwlock.__data;
    const auto is_taken = [](unsigned word) { return (word | 2) == write_locked; };
    const bool has_writer = (data.__readers & write_locked) == write_locked &&
                            is_taken(data.__wrphase_futex) && is_taken(data.__writers_futex);
    const bool padding_is_clear = data.__pad3 == 0 && data.__pad4 == 0;
    return has_writer && padding_is_clear ? static_cast<uint32_t>(data.__cur_writer) : 0;
}

template <class Lock>
bool read_lock(const OwnMemory &memory, uint64_t address, Lock &copy) {
    return address % alignof(Lock) == 0 && memory.read(address, &copy, sizeof copy) == sizeof copy;
}

} // namespace

uint32_t holder_of(HostLock lock) {
    if (lock.kind == LockKind::none)
        return 0;
    const int *holder = lock.kind == LockKind::mutex
                            ? &pointer_in<pthread_mutex_t>(lock.address)->__data.__owner
                            : &pointer_in<pthread_rwlock_t>(lock.address)->__data.__cur_writer;
    return static_cast<uint32_t>(__atomic_load_n(holder, __ATOMIC_RELAXED));
}

uint32_t holder_behind(const FutexWait &wait, const OwnMemory &memory, HostLock &lock) {
    const uint32_t command = wait.operation & command_mask;
    if (command != kernel::futex_wait && command != kernel::futex_wait_bitset &&
        command != kernel::futex_lock_pi && command != kernel::futex_lock_pi2)
        return 0;
    if (wait.value == write_locked) {
        // Readers wait on the first of these futexes, and writers on the second.
        constexpr size_t offsets[] = {offsetof(pthread_rwlock_t, __data.__wrphase_futex),
                                      offsetof(pthread_rwlock_t, __data.__writers_futex)};
        for (const size_t offset : offsets) {
            pthread_rwlock_t rwlock;
            if (read_lock(memory, wait.address - offset, rwlock) && writer_of(rwlock) != 0) {
                lock = {wait.address - offset, LockKind::rwlock};
                return writer_of(rwlock);
            }
        }
    }
    pthread_mutex_t mutex;
    const uint32_t owner = read_lock(memory, wait.address, mutex) ? owner_of(mutex, wait) : 0;
    if (owner != 0)
        lock = {wait.address, LockKind::mutex};
    return owner;
}

void undo_try_of_unrecoverable(void *mutex) {
    auto &data = static_cast<pthread_mutex_t *>(mutex)->__data;
    const auto word = static_cast<uint32_t>(__atomic_load_n(&data.__lock, __ATOMIC_RELAXED));
    if ((data.__kind & inherits) != 0 || (word & thread_id_mask) != thread_id())
        return;
    const KeepErrno errno_kept;
    __atomic_store_n(&data.__lock, 0, __ATOMIC_RELEASE); // pairs with glibc's next lock
    syscall(SYS_futex, &data.__lock, kernel::futex_wake, INT_MAX);
}

#else

uint32_t holder_of(HostLock /*lock*/) {
    return 0;
}

uint32_t holder_behind(const FutexWait & /*wait*/, const OwnMemory & /*memory*/,
                       HostLock & /*lock*/) {
    return 0;
}

void undo_try_of_unrecoverable(void * /*mutex*/) {}

#endif

} // namespace latmet::os
