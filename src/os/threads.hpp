#pragma once

#include "stats/basics.hpp"

#include <pthread.h>

namespace latmet::os {

// The kernel's id for the calling thread. It makes a system call.
uint32_t thread_id();

// A thread of latmet's own, with every signal blocked. Copies stand for the same thread.
class BackgroundThread {
public:
    // Gives 0 or a negative errno.
    int start(void *(*run)(void *arg), void *arg);

    // Waits for it to return. If it has not by the deadline, or is the caller, it is left to end
    // by itself.
    void finish(uint64_t deadline_ns);

private:
    pthread_t handle_{};
    bool started_ = false;
};

// As `ps` and debuggers show it: at most 15 bytes.
void name_this_thread(const char *name);

} // namespace latmet::os
