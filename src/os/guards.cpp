#include "os/guards.hpp"

#include <time.h>

namespace latmet::os {

NoWriteSignals::NoWriteSignals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    masked_ = pthread_sigmask(SIG_BLOCK, &signals, &saved_mask_) == 0;
    sigpending(&pending_before_);
}

NoWriteSignals::~NoWriteSignals() {
    if (masked_)
        pthread_sigmask(SIG_SETMASK, &saved_mask_, nullptr);
}

void NoWriteSignals::absorb(int error) {
    const int number = error == EPIPE ? SIGPIPE : SIGXFSZ;
    // A signal that was pending before the write is the host's, and stays pending.
    if ((error != EPIPE && error != EFBIG) || sigismember(&pending_before_, number) == 1)
        return;
    sigset_t signal;
    sigemptyset(&signal);
    sigaddset(&signal, number);
    const timespec no_wait{};
    while (sigtimedwait(&signal, nullptr, &no_wait) < 0 && errno == EINTR) {
    }
}

} // namespace latmet::os
