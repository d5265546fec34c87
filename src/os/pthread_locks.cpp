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
constexpr uint32_t largest_id = 1U << 22;

// The bits of a mutex's `__kind`. The other known bits say that it is elided.
enum : int {
    type_mask = 3,
    robust = 16,
    inherits = 32,
    protects = 64,
    shared = 128,
    known_bits = 0x3f3
};

// The low bits of an rwlock's `__readers`. The count of readers is above them.
enum : unsigned { write_phase = 1, has_first_writer = 2, readers_are_queued = 4, one_reader = 8 };

// While a writer holds an rwlock and others wait, this is the value of the futex that they wait on.
// It is also the low two bits of `__readers` whenever a writer holds the lock.
constexpr unsigned write_locked = 3;

uint32_t owner_of(const pthread_mutex_t &mutex, const FutexWait &wait) {
    const auto &data = mutex.__data;
    const auto owner = static_cast<uint32_t>(data.__owner);
    const auto word = static_cast<uint32_t>(data.__lock);
    if ((data.__kind & ~known_bits) != 0 || data.__nusers == 0 || owner > largest_id)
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

LockState rwlock_state(unsigned readers, int writer, int is_shared) {
    const bool has_readers = (readers & write_phase) == 0 && readers >= one_reader;
    return {has_readers ? 0 : static_cast<uint32_t>(writer), true, has_readers, is_shared != 0};
}

// An rwlock has three futexes, and which of them a thread sleeps on shows what it waits for.
struct RwlockFutex {
    size_t offset;
    Access access;
    bool is_behind_readers;
    uint32_t mask; // the futex's value has `bits` under this mask
    uint32_t bits;
};

#define FUTEX_AT(member) offsetof(pthread_rwlock_t, __data.member)
constexpr RwlockFutex rwlock_futexes[] = {
    {FUTEX_AT(__wrphase_futex), Access::reading, false, UINT32_MAX, write_locked},
    {FUTEX_AT(__writers_futex), Access::writing, false, UINT32_MAX, write_locked},
    {FUTEX_AT(__wrphase_futex), Access::writing, true, UINT32_MAX, 2}, // the first writer
    {FUTEX_AT(__writers_futex), Access::writing, true, UINT32_MAX, write_locked},
    {FUTEX_AT(__readers), Access::reading, true, one_reader - 1,
     has_first_writer | readers_are_queued},
};
#undef FUTEX_AT

// Whether the memory looks like an rwlock that a writer holds, or that one waits for behind
// readers.
bool is_held_rwlock(const pthread_rwlock_t &rwlock, bool by_readers) {
    const auto &data = rwlock.__data;
    const auto is_taken = [](unsigned word) { return (word | 2) == write_locked; };
    const bool has_writer =
        (data.__readers & has_first_writer) != 0 && is_taken(data.__writers_futex);
    const bool padding_is_clear = data.__pad3 == 0 && data.__pad4 == 0;
    const bool is_read = (data.__readers & write_phase) == 0 && data.__readers >= one_reader &&
                         (data.__wrphase_futex | 2) == 2 && data.__cur_writer == 0;
    const bool is_written = (data.__readers & write_phase) != 0 && is_taken(data.__wrphase_futex) &&
                            data.__cur_writer != 0;
    return has_writer && padding_is_clear && (by_readers ? is_read : is_written);
}

template <class Lock>
bool read_lock(const OwnMemory &memory, uint64_t address, Lock &copy) {
    return address % alignof(Lock) == 0 && memory.read(address, &copy, sizeof copy) == sizeof copy;
}

} // namespace

LockState state_of(HostLock lock) {
    const auto load = [](const auto &word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); };
    if (lock.kind == LockKind::mutex) {
        const auto &data = pointer_in<pthread_mutex_t>(lock.address)->__data;
        return {static_cast<uint32_t>(load(data.__owner)), true, false,
                (load(data.__kind) & shared) != 0};
    }
    if (lock.kind == LockKind::rwlock) {
        const auto &data = pointer_in<pthread_rwlock_t>(lock.address)->__data;
        return rwlock_state(load(data.__readers), load(data.__cur_writer), load(data.__shared));
    }
    return {};
}

LockState lock_behind(const FutexWait &wait, const OwnMemory &memory, HostLock &lock) {
    const uint32_t command = wait.operation & command_mask;
    if (command != kernel::futex_wait && command != kernel::futex_wait_bitset &&
        command != kernel::futex_lock_pi && command != kernel::futex_lock_pi2)
        return {};
    pthread_mutex_t mutex;
    if (read_lock(memory, wait.address, mutex) && owner_of(mutex, wait) != 0) {
        lock = {wait.address, LockKind::mutex};
        return {owner_of(mutex, wait), true, false, (mutex.__data.__kind & shared) != 0};
    }
    for (const RwlockFutex &futex : rwlock_futexes) {
        pthread_rwlock_t rwlock;
        const uint64_t address = wait.address - futex.offset;
        if ((wait.value & futex.mask) != futex.bits || !read_lock(memory, address, rwlock) ||
            !is_held_rwlock(rwlock, futex.is_behind_readers))
            continue;
        lock = {address, LockKind::rwlock, futex.access};
        const auto &data = rwlock.__data;
        return rwlock_state(data.__readers, data.__cur_writer, data.__shared);
    }
    return {};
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

LockState state_of(HostLock /*lock*/) {
    return {};
}

LockState lock_behind(const FutexWait & /*wait*/, const OwnMemory & /*memory*/,
                      HostLock & /*lock*/) {
    return {};
}

void undo_try_of_unrecoverable(void * /*mutex*/) {}

#endif

} // namespace latmet::os
