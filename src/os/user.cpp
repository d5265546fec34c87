#include "os/user.hpp"

#include "os/health.hpp"
#include "os/lock.hpp"
#include "os/proc.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {
namespace {

constinit thread_local const OnlyAsUser *in_force;

} // namespace

OnlyAsUser::OnlyAsUser(uint32_t uid, GuardedCalls guarded, uint64_t deadline_ns)
    : uid_(uid), calls_(guarded), deadline_ns_(deadline_ns) {
    in_force = this;
}

OnlyAsUser::~OnlyAsUser() {
    in_force = nullptr;
}

// Each change of user interrupts the wait, so even a brief return to the user is usually caught.
UserHold::UserHold(GuardedCalls kind_of_call) {
    if (in_force == nullptr || kind_of_call > in_force->calls_)
        return;
    const KeepErrno errno_kept;
    has_failed_ = !poll_until(in_force->deadline_ns_, [&] {
        hold();
        const bool is_the_user = geteuid() == in_force->uid_;
        if (!is_the_user)
            release();
        return is_the_user;
    });
}

// libc changes each thread's user from a signal handler: glibc's is for signal 33, and musl's for
// 34. Neither lets pthread_sigmask block its signal.
void UserHold::hold() {
    constexpr unsigned word_bits = 8 * sizeof(long);
    decltype(saved_mask_) mask = {};
    mask[32 / word_bits] = 3UL << 32 % word_bits; // signal N is bit N - 1
    is_holding_ = syscall(SYS_rt_sigprocmask, SIG_BLOCK, mask, saved_mask_, sizeof mask) == 0;
    if (!is_holding_)
        health.failures.add_fetch(1);
}

void UserHold::release() {
    const KeepErrno errno_kept;
    if (is_holding_ &&
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, saved_mask_, nullptr, sizeof saved_mask_) != 0)
        health.failures.add_fetch(1);
    is_holding_ = false;
}

bool real_user_is_root() {
    uint64_t uid = 0;
    return read_status(0, "Uid:", uid) && uid == 0;
}

bool user_is_unmapped() {
    // The second file tells an empty map from a /proc that cannot be read.
    char start[8];
    return read_proc("/proc/self/uid_map", {start, sizeof start}).empty() &&
           !read_proc("/proc/self/setgroups", {start, sizeof start}).empty();
}

} // namespace latmet::os
