// The entry points of named locks. The macros try the lock first, and come here only if that fails.
#include "latmet/latmet.h"
#include "timers/named_lock.hpp"

using namespace latmet;

namespace {

// `lock` is null if the host's mutex is not a pthread lock.
os::HostLock lock_at(const void *lock, int how) {
    const os::LockKind kind = how == LATMET_MUTEX_ ? os::LockKind::mutex : os::LockKind::rwlock;
    return {os::word_of(lock), lock != nullptr ? kind : os::LockKind::none,
            how == LATMET_READING_ ? os::Access::reading : os::Access::writing};
}

int take(void *lock, int how) {
    if (how == LATMET_MUTEX_)
        return pthread_mutex_lock(static_cast<pthread_mutex_t *>(lock));
    auto *rwlock = static_cast<pthread_rwlock_t *>(lock);
    return how == LATMET_READING_ ? pthread_rwlock_rdlock(rwlock) : pthread_rwlock_wrlock(rwlock);
}

} // namespace

int latmet_lock_(latmet_site *site, void *lock, int how, int tried) {
    if (tried == ENOTRECOVERABLE && how == LATMET_MUTEX_)
        os::undo_try_of_unrecoverable(lock);
    if (tried != EBUSY)
        return tried;
    LATMET_SCOPE_AT(site, 0);
    timers::begin_lock_wait(os::word_of(lock), lock_at(lock, how));
    const int result = take(lock, how);
    timers::end_lock_wait();
    return result;
}

void latmet_guard_wait_begin_(const volatile void *mutex, const void *lock, int how) {
    timers::begin_lock_wait(os::word_of(mutex), lock_at(lock, how));
}

// The guards of release 0.2.0 call this, and pass LATMET_WRITING_ for readers too.
void latmet_lock_wait_begin_(const void *lock, int how) {
    os::HostLock awaited = lock_at(lock, how);
    awaited.access = os::Access::unknown;
    timers::begin_lock_wait(os::word_of(lock), awaited);
}

void latmet_lock_wait_end_(void) {
    timers::end_lock_wait();
}
