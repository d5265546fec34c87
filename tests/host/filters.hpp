// Runs work under a seccomp filter, and has the groups of system calls that latmet(7) lists.
#pragma once

#include "host/host.hpp"

#include <csignal>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace test {

using Calls = std::vector<unsigned>;

inline Calls operator+(Calls a, const Calls &b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

inline void filter(const Calls &listed, uint32_t for_listed, uint32_t for_others) {
    std::vector<sock_filter> program{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    for (const unsigned call : listed) {
        program.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
        program.push_back(BPF_STMT(BPF_RET | BPF_K, for_listed));
    }
    program.push_back(BPF_STMT(BPF_RET | BPF_K, for_others));
    const sock_fprog whole{static_cast<unsigned short>(program.size()), program.data()};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &whole) != 0)
        skip(std::string("no seccomp filters: ") + strerror(errno));
}

constexpr int killed_by_filter = 128 + SIGSYS;

inline int status_with_only(const Calls &allowed, const Work &before, const Work &work) {
    skip_if_instrumented("makes system calls of its own");
    return status_of_child([&] {
        before();
        filter(allowed + Calls{SYS_exit_group}, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
        work();
    });
}

#if defined(__x86_64__) || defined(__aarch64__)

#ifdef SYS_poll
constexpr unsigned poll_call = SYS_poll;
#else
constexpr unsigned poll_call = SYS_ppoll;
#endif

inline const Calls timing{SYS_mmap,   SYS_munmap, SYS_futex,
                          SYS_getpid, SYS_gettid, SYS_clock_gettime};
inline const Calls local_time{SYS_openat, SYS_newfstatat, SYS_fstat, SYS_read,
                              SYS_lseek,  SYS_close,      SYS_brk,   SYS_getrandom};
inline const Calls masking{SYS_rt_sigprocmask, SYS_rt_sigpending, SYS_rt_sigtimedwait};
inline const Calls writing = masking + Calls{SYS_write, poll_call};
inline const Calls to_syslog = masking + Calls{SYS_socket, SYS_connect, SYS_sendto, SYS_close};
inline const Calls snapshots{SYS_getrandom, SYS_uname};
inline const Calls report{SYS_getcwd, SYS_statx,     SYS_openat,
                          SYS_close,  SYS_renameat2, SYS_unlinkat};
inline const Calls publishing =
    report + Calls{SYS_geteuid, SYS_mkdirat, SYS_flock, SYS_madvise, SYS_getdents64, SYS_read};
inline const Calls monitor{SYS_clone3,          SYS_clone,       SYS_mprotect, SYS_rt_sigaction,
                           SYS_rt_sigprocmask,  SYS_rseq,        SYS_madvise,  SYS_prctl,
                           SYS_set_robust_list, SYS_close_range, SYS_exit,     SYS_brk,
                           SYS_getrandom};

inline const Calls blocked_stacks =
    monitor + local_time +
    Calls{SYS_getcwd,  SYS_getpeername,      SYS_getsockopt,        SYS_mremap, SYS_munlock,
          SYS_pread64, SYS_process_vm_readv, SYS_sched_getaffinity, SYS_statx,  SYS_uname};
inline const Calls running_stacks =
    blocked_stacks +
    Calls{SYS_rt_sigreturn, SYS_sigaltstack, SYS_timer_create, SYS_timer_delete, SYS_timer_settime};

#endif

} // namespace test
