#include "os/threads.hpp"

#include "os/lock.hpp"

#include <sys/prctl.h>
#include <unistd.h>

namespace latmet::os {

uint32_t thread_id() {
    return static_cast<uint32_t>(gettid());
}

int BackgroundThread::start(void *(*run)(void *arg), void *arg) {
    const Undisturbed undisturbed;
    // A thread inherits its creator's mask, so no signal can reach it even at its start.
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    int error = pthread_sigmask(SIG_SETMASK, &all, &saved);
    if (error == 0) {
        error = pthread_create(&handle_, nullptr, run, arg);
        pthread_sigmask(SIG_SETMASK, &saved, nullptr);
    }
    started_ = error == 0;
    return -error;
}

void BackgroundThread::finish(uint64_t deadline_ns) {
    if (!started_)
        return;
    started_ = false;
    const Undisturbed undisturbed;
    // Polled, because a timed join follows the wall clock.
    if (pthread_equal(handle_, pthread_self()) != 0 ||
        !poll_until(deadline_ns, [&] { return pthread_tryjoin_np(handle_, nullptr) == 0; }))
        pthread_detach(handle_);
}

void name_this_thread(const char *name) {
    prctl(PR_SET_NAME, name, 0L, 0L, 0L);
}

} // namespace latmet::os
