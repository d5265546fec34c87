// Starts and stops latmet's own threads.
#pragma once

#include "stats/basics.hpp"

#include <pthread.h>
#include <signal.h>

namespace latmet::os {

// The kernel's id for the calling thread. It makes a system call.
uint32_t thread_id();

// A thread of latmet's own, with every signal blocked. Copies stand for the same thread.
class BackgroundThread {
public:
    // Returns 0 or a negative errno. The thread does not keep its starter's scheduling. It gets
    // SCHED_OTHER and the main thread's affinity and nice value, if privileges and filters allow.
    int start(void *(*run)(void *arg), void *arg, size_t stack_size);
    // The same, for a caller that is itself a BackgroundThread. The new thread inherits the
    // caller's scheduling and signal mask, so this makes no call that a filter may forbid.
    int start_like_caller(void *(*run)(void *arg), void *arg, size_t stack_size);
    bool has_started() const { return started_; }

    // Joins the thread. It is detached instead if it is the caller, or still runs at the deadline.
    void finish(uint64_t deadline_ns);

    // Describes any inherited scheduling that `start` could not undo and that may make the thread
    // late. Empty if there is none.
    Text describe_handicap() const;

    // The signal mask of the thread that called `start`.
    const sigset_t &starters_mask() const { return starters_mask_; }

private:
    pthread_t handle_{};
    bool started_ = false;
    sigset_t starters_mask_{};
};

// Sets the name that `ps` and debuggers show, of at most 15 bytes.
void name_this_thread(const char *name);

// Whether `main` has called pthread_exit, and only threads named "latmet-..." are left. `own` is
// the number of threads that this copy of latmet has.
bool host_threads_have_ended(uint32_t own);

} // namespace latmet::os
