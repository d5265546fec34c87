#include "os/lock.hpp"

#include "os/kernel.hpp"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {
namespace {

constexpr uint32_t waiters_bit = 1;

constinit Atomic<uint32_t> generation{2};
constinit Atomic<pid_t> generation_pid; // the process in which `generation` began
constinit Atomic<pid_t> owner_pid;      // the same, but wait_and_lock never changes it
constinit thread_local Atomic<uint32_t> holds;

// Returns false if the time ran out. It may wake early for no reason.
bool sleep_on(Atomic<uint32_t> &word, uint32_t expected, uint64_t ns) {
    const KeepErrno errno_kept;
    ns = lesser(ns, 3600 * second);
    // SYS_futex takes a timespec of two longs, whatever size libc gives to time_t.
    const long timeout[] = {static_cast<long>(ns / second), static_cast<long>(ns % second)};
    return syscall(SYS_futex, &word, kernel::futex_wait | kernel::futex_private, expected,
                   timeout) == 0 ||
           errno != ETIMEDOUT;
}

void wake(Atomic<uint32_t> &word, int threads) {
    const KeepErrno errno_kept;
    syscall(SYS_futex, &word, kernel::futex_wake | kernel::futex_private, threads);
}

bool is_another_process(pid_t known) {
    return known != 0 && getpid() != known;
}

} // namespace

bool Lock::try_lock() {
    const uint32_t state = state_.load_relaxed();
    return (state & ~waiters_bit) != generation.load_relaxed() &&
           state_.compare_exchange(state, generation.load_relaxed());
}

void Lock::lock() {
    if (!try_lock())
        wait_and_lock();
}

void Lock::wait_and_lock() {
    for (;;) {
        const uint32_t contended = generation.load_relaxed() | waiters_bit;
        if ((state_.exchange(contended) | waiters_bit) != contended)
            return;
        // If the fork handler has not run in this child, the holder may be a thread that exists
        // only in the parent. A new generation frees its locks.
        const pid_t known = generation_pid.load_relaxed();
        if (!sleep_on(state_, contended, 100 * millisecond) && is_another_process(known) &&
            generation_pid.compare_exchange(known, getpid()))
            generation.add_fetch(2);
    }
}

void Lock::unlock() {
    if ((state_.exchange(0) & waiters_bit) != 0)
        wake(state_, 1);
}

// The count rises before the lock is taken and falls after it is released, so a signal handler
// never finds a lock that is held but not counted.
LockGuard::LockGuard(Lock &lock) : lock_(lock) {
    holds.add_as_writer();
    lock_.lock();
}

LockGuard::~LockGuard() {
    lock_.unlock();
    holds.store_relaxed(holds.load_relaxed() - 1);
}

bool LockGuard::any_here() {
    return holds.load_relaxed() != 0;
}

TryLockGuard::TryLockGuard(Lock &lock) : lock_(lock) {
    holds.add_as_writer();
    is_held_ = lock_.try_lock();
}

TryLockGuard::~TryLockGuard() {
    if (is_held_)
        lock_.unlock();
    holds.store_relaxed(holds.load_relaxed() - 1);
}

// The sequentially consistent changes of `waiters_` here and of `count_` in `signal` pair up:
// either `signal` sees the waiter and wakes it, or the futex sees the new count and does not sleep.
bool Event::wait(uint32_t ticket, uint64_t deadline_ns) {
    const uint64_t now = monotonic_ns();
    if (now >= deadline_ns)
        return false;
    waiters_.add_fetch(1);
    sleep_on(count_, ticket, deadline_ns - now);
    waiters_.sub_fetch(1);
    return true;
}

void Event::signal() {
    count_.add_fetch(1);
    if (waiters_.load_seq_cst() != 0)
        wake(count_, INT_MAX);
}

uint32_t fork_generation() {
    return generation.load_relaxed();
}

void remember_process() {
    generation_pid.compare_exchange(0, getpid());
}

void claim_process() {
    owner_pid.store_relaxed(getpid());
}

void begin_fork_generation() {
    claim_process();
    generation_pid.store_relaxed(owner_pid.load_relaxed());
    generation.add_fetch(2);
}

bool forked_unannounced() {
    return is_another_process(owner_pid.load_relaxed());
}

} // namespace latmet::os
