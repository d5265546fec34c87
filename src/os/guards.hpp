// Guards that keep the host's thread as it was.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>

namespace latmet::os {

class Guard {
public:
    Guard() = default;
    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;
};

class KeepErrno : Guard {
public:
    ~KeepErrno() { errno = saved_; }

private:
    int saved_ = errno;
};

class DeferCancellation : Guard {
public:
    DeferCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_); }
    ~DeferCancellation() { pthread_setcancelstate(saved_, nullptr); }

private:
    int saved_ = PTHREAD_CANCEL_ENABLE;
};

// For code that leaves the library: into libc's files, syslog, or a callback.
struct Undisturbed {
    KeepErrno errno_kept;
    DeferCancellation cancellation_deferred;
};

// A closed pipe or a file size limit gives an error in its place, and no fatal signal.
class NoWriteSignals : Guard {
public:
    NoWriteSignals();
    ~NoWriteSignals();

    // Takes back the signal that came with a failed write's errno.
    void absorb(int error);

private:
    sigset_t saved_mask_{};
    sigset_t pending_before_{};
    bool masked_ = false;
};

} // namespace latmet::os
