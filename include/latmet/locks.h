/* Named locks: see LATMET_LOCK(3). <latmet/latmet.h> includes this, and <pthread.h> is yours to
 * include. */
#include "latmet.h"

#ifndef LATMET_LOCKS_H
#define LATMET_LOCKS_H

#ifdef LATMET_DISABLE

#define LATMET_TAKE_(name, type, lock, how, attempt, take) ((void)LATMET_UNUSED_(name), take(lock))

#else

#ifdef __cplusplus
extern "C" {
#endif

enum { LATMET_MUTEX_, LATMET_READING_, LATMET_WRITING_ };

/* Finishes taking a lock, whose try gave the error `tried`. */
LATMET_API_ int latmet_lock_(latmet_site *site, void *lock, int how, int tried);

/* For a caller that opens the scope and waits by itself. `lock` is null if it is no pthread lock.
 */
LATMET_API_ void latmet_lock_wait_begin_(const void *lock, int how);
LATMET_API_ void latmet_lock_wait_end_(void);

#ifdef __cplusplus
}
#endif

#define LATMET_TAKE_(name, type, lock, how, attempt, take)                                         \
    __extension__({                                                                                \
        __typeof__(type) *const latmet_wanted_ = (lock);                                           \
        const int latmet_tried_ = attempt(latmet_wanted_);                                         \
        __builtin_expect(latmet_tried_ == 0, 1)                                                    \
            ? 0                                                                                    \
            : latmet_lock_(LATMET_SITE(name), latmet_wanted_, how, latmet_tried_);                 \
    })

#endif

#define LATMET_LOCK(name, mutex)                                                                   \
    LATMET_TAKE_(name, pthread_mutex_t, mutex, LATMET_MUTEX_, pthread_mutex_trylock,               \
                 pthread_mutex_lock)
#define LATMET_RDLOCK(name, rwlock)                                                                \
    LATMET_TAKE_(name, pthread_rwlock_t, rwlock, LATMET_READING_, pthread_rwlock_tryrdlock,        \
                 pthread_rwlock_rdlock)
#define LATMET_WRLOCK(name, rwlock)                                                                \
    LATMET_TAKE_(name, pthread_rwlock_t, rwlock, LATMET_WRITING_, pthread_rwlock_trywrlock,        \
                 pthread_rwlock_wrlock)

#endif
