// The entry points of named locks. The macros try the lock first, and come here only if that fails.
#include "latmet/latmet.h"
#include "timers/named_lock.hpp"

using namespace latmet;

namespace {

os::HostLock lock_at(const void *lock, int how) {
    return {os::word_of(lock), how == LATMET_MUTEX_ ? os::LockKind::mutex : os::LockKind::rwlock};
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
    timers::begin_lock_wait(lock_at(lock, how));
    const int result = take(lock, how);
    timers::end_lock_wait();
    return result;
}

void latmet_lock_wait_begin_(const void *lock, int how) {
    timers::begin_lock_wait(lock != nullptr ? lock_at(lock, how) : os::HostLock());
}

void latmet_lock_wait_end_(void) {
    timers::end_lock_wait();
}
