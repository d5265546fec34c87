// Scope guards that leave the host's thread as they found it: its errno, cancellation state and
// signals.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>

namespace latmet::os {

// The base of any class that must not be copied.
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

// Keeps errno and defers cancellation. Use it round any call of libc's I/O, syslog or a callback.
struct Undisturbed {
    KeepErrno errno_kept;
    DeferCancellation cancellation_deferred;
};

// Blocks SIGPIPE and SIGXFSZ, so that a closed pipe or a file size limit makes a write fail and
// does not kill the host.
class NoWriteSignals : Guard {
public:
    NoWriteSignals();
    ~NoWriteSignals();

    // Discards the pending signal that a write raised when it failed with `error`.
    void absorb(int error);

private:
    sigset_t saved_mask_{};
    sigset_t pending_before_{};
    bool masked_ = false;
};

} // namespace latmet::os
