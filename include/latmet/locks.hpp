// Guards that lock a C++ mutex and time the wait for it. See LATMET_LOCK(3). Include
// <latmet/latmet.hpp>, and not this file.
#ifndef LATMET_LOCKS_HPP
#define LATMET_LOCKS_HPP

#include "latmet.h"

#include <pthread.h>

namespace latmet {
namespace detail {

// A guard declares no hold with LATMET_DISABLE, and nor did that of release 0.2.0. These namespaces
// stop the linker from pairing the lock of one kind with the destructor of another.
#ifdef LATMET_DISABLE
inline namespace disabled {
#else
inline namespace enabled {
#endif

// Exclusive and Shared are the two modes in which a Guard can hold a mutex.
struct Exclusive {
    static constexpr bool is_shared = false;
#ifdef LATMET_DISABLE
    static void declare(const volatile void * /*mutex*/) {}
#else
    static void declare(const volatile void *mutex) {
        latmet_hold_exclusive_(mutex);
    }
#endif
    template <class Mutex>
    static bool try_lock(Mutex &mutex) {
        return mutex.try_lock();
    }
    template <class Mutex>
    static void lock(Mutex &mutex) {
        mutex.lock();
    }
    template <class Mutex>
    static void unlock(Mutex &mutex) {
        mutex.unlock();
    }
};

struct Shared {
    static constexpr bool is_shared = true;
    static void declare(const volatile void *mutex) { latmet_hold_begin(mutex); }
    template <class Mutex>
    static bool try_lock(Mutex &mutex) {
        return mutex.try_lock_shared();
    }
    template <class Mutex>
    static void lock(Mutex &mutex) {
        mutex.lock_shared();
    }
    template <class Mutex>
    static void unlock(Mutex &mutex) {
        mutex.unlock_shared();
    }
};

// Declares its hold, and unlocks the mutex at the end of the block if this guard locked it.
template <class Mode, class Reference>
class Guard {
public:
    explicit Guard(Reference guarded) : mutex(guarded), is_held_(false) {}
    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;
    ~Guard() {
        if (!is_held_)
            return;
        latmet_hold_end(__builtin_addressof(mutex));
        Mode::unlock(mutex);
    }

    bool try_lock() {
        if (Mode::try_lock(mutex))
            note_hold();
        return is_held_;
    }
    void lock() {
        Mode::lock(mutex);
        note_hold();
    }

    Reference mutex;

private:
    void note_hold() {
        is_held_ = true;
        Mode::declare(__builtin_addressof(mutex));
    }

    bool is_held_;
};

#ifndef LATMET_DISABLE

// While a LockWait exists, latmet knows that this thread is waiting for the mutex. The overloads
// find the pthread lock inside the mutex, or pass null if it has none.
class LockWait {
public:
    template <class Mutex>
    LockWait(Mutex &mutex, bool is_shared) {
        const Handle handle = find(mutex, 0);
        const int how = is_shared ? LATMET_READING_ : LATMET_WRITING_;
        latmet_guard_wait_begin_(__builtin_addressof(mutex), handle.lock,
                                 handle.is_mutex ? static_cast<int>(LATMET_MUTEX_) : how);
    }
    LockWait(const LockWait &) = delete;
    LockWait &operator=(const LockWait &) = delete;
    ~LockWait() { latmet_lock_wait_end_(); }

private:
    struct Handle {
        const void *lock;
        bool is_mutex;
    };

    template <class Mutex>
    static auto find(Mutex &mutex, int) -> decltype(void(mutex.native_handle()), Handle()) {
        return find_at(mutex.native_handle(), mutex);
    }

    template <class Mutex>
    static Handle find(Mutex & /*mutex*/, long) {
        return {nullptr, false};
    }

    template <class Mutex>
    static Handle find_at(pthread_mutex_t *handle, Mutex & /*mutex*/) {
        return {handle, true};
    }

    // libstdc++'s shared_mutex returns its handle as a void pointer. The mutex is taken for a
    // pthread rwlock if it has the size of one, and the handle points to the mutex itself.
    template <class Mutex>
    static auto find_at(void *handle, Mutex &mutex)
        -> decltype(void(mutex.try_lock_shared()), Handle()) {
        const bool is_rwlock = sizeof(Mutex) == sizeof(pthread_rwlock_t) && handle == &mutex;
        return {is_rwlock ? handle : nullptr, false};
    }

    template <class Other, class Mutex>
    static Handle find_at(const Other &, Mutex & /*mutex*/) {
        return {nullptr, false};
    }
};

// The slow path. It is kept out of line, so that taking a free lock stays small.
template <class Mode, class Reference>
__attribute__((noinline)) void wait_to_lock(Guard<Mode, Reference> &guard, latmet_site *site) {
    LATMET_SCOPE_AT(site, 0);
    const LockWait waiting(guard.mutex, Mode::is_shared);
    guard.lock();
}

#endif

} // namespace enabled or disabled
} // namespace detail
} // namespace latmet

#ifdef LATMET_DISABLE
#define LATMET_TAKE_GUARD_(guard, name) (static_cast<void>(LATMET_UNUSED_(name)), (guard).lock())
#else
#define LATMET_TAKE_GUARD_(guard, name)                                                            \
    (__builtin_expect((guard).try_lock(), 1)                                                       \
         ? void()                                                                                  \
         : ::latmet::detail::wait_to_lock(guard, LATMET_SITE(name)))
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): `guard` is being declared
#define LATMET_GUARD_(guard, Mode, name, mutex)                                                    \
    ::latmet::detail::Guard<::latmet::detail::Mode, decltype((mutex))> guard{mutex};               \
    LATMET_TAKE_GUARD_(guard, name)
// NOLINTEND(bugprone-macro-parentheses)

#define LATMET_LOCK_GUARD(name, mutex)                                                             \
    LATMET_GUARD_(LATMET_UNIQUE_(latmet_guard_, __COUNTER__), Exclusive, name, mutex)
#define LATMET_SHARED_GUARD(name, mutex)                                                           \
    LATMET_GUARD_(LATMET_UNIQUE_(latmet_guard_, __COUNTER__), Shared, name, mutex)

#endif
