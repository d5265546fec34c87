/* Macros that take a pthread lock and time the wait for it. See LATMET_LOCK(3). To use them,
 * include <latmet/latmet.h> and <pthread.h>. */
#include "latmet.h"

#ifndef LATMET_LOCKS_H
#define LATMET_LOCKS_H

#ifdef LATMET_DISABLE

#define LATMET_TAKE_(name, type, lock, how, attempt, take) ((void)LATMET_UNUSED_(name), take(lock))

#else

#ifdef __cplusplus
extern "C" {
#endif

/* The values of `how`: which kind of lock is taken, and in which mode. */
enum { LATMET_MUTEX_, LATMET_READING_, LATMET_WRITING_ };

/* Called when a trylock has failed with the error `tried`. If the lock was busy, this waits for it
 * in a scope. It returns what the pthread function that blocks would have returned. */
LATMET_API_ int latmet_lock_(latmet_site *site, void *lock, int how, int tried);

/* The C++ guards open the scope and wait by themselves, and call these around the wait so that
 * latmet can find the holder. `lock` is the pthread lock inside the mutex, or null. */
LATMET_API_ void latmet_guard_wait_begin_(const volatile void *mutex, const void *lock, int how);
LATMET_API_ void latmet_lock_wait_end_(void);
/* The guards of programs that were built with release 0.2.0 begin their wait with this. */
LATMET_API_ void latmet_lock_wait_begin_(const void *lock, int how);

/* latmet_hold_begin, for a guard that knows that no other thread can hold the mutex too. */
LATMET_API_ void latmet_hold_exclusive_(const volatile void *resource);

#ifdef __cplusplus
}
#endif

/* Tries the lock inline, so that a free lock costs no call into the library. */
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
