#include "os/seccomp.hpp"

#include "os/atomic.hpp"
#include "os/proc.hpp"

#include <sys/prctl.h>

namespace latmet::os {
namespace {

constinit Atomic<bool> reading_is_listed;
constinit Atomic<bool> lseek_is_listed;
constinit Atomic<bool> prctl_is_listed;
constinit Atomic<bool> peers_are_listed;

} // namespace

void set_listed_calls(ListedCalls calls) {
    reading_is_listed.store_relaxed(calls.reading);
    lseek_is_listed.store_relaxed(calls.lseek);
    prctl_is_listed.store_relaxed(calls.prctl);
    peers_are_listed.store_relaxed(calls.peers);
}

// /proc is tried first, since a filter that allows prctl may still refuse PR_GET_SECCOMP.
bool is_unfiltered() {
    uint64_t mode = 0;
    if (reading_is_listed.load_relaxed() && read_status(0, "Seccomp:", mode))
        return mode == 0;
    const KeepErrno errno_kept;
    return prctl_is_listed.load_relaxed() && prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L) == 0;
}

bool may_read_files() {
    return reading_is_listed.load_relaxed() || is_unfiltered();
}

bool may_seek() {
    return lseek_is_listed.load_relaxed() || is_unfiltered();
}

bool may_name_peers() {
    return peers_are_listed.load_relaxed() || is_unfiltered();
}

} // namespace latmet::os
