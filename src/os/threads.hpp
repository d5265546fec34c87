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
    // Gives 0 or a negative errno. Whatever the caller has, the thread is SCHED_OTHER with the main
    // thread's affinity and nice value, as far as privileges and filters allow.
    int start(void *(*run)(void *arg), void *arg, size_t stack_size);

    // Waits for it to return. If it has not by the deadline, or is the caller, it is left to end
    // by itself.
    void finish(uint64_t deadline_ns);

    // What it inherited and could not shed that may make it late, or nothing.
    Text describe_handicap() const;

    // What its starter had blocked.
    const sigset_t &starters_mask() const { return starters_mask_; }

private:
    pthread_t handle_{};
    bool started_ = false;
    sigset_t starters_mask_{};
};

// As `ps` and debuggers show it: at most 15 bytes.
void name_this_thread(const char *name);

// Whether `main` has called pthread_exit, and only threads named "latmet-..." are left. `own` is
// how many of those the caller knows of.
bool host_threads_have_ended(uint32_t own);

} // namespace latmet::os
