#include "os/system_calls.hpp"

#include <sys/syscall.h>

namespace latmet::os {
namespace {

#define CALL(name, subject)                                                                        \
    { SYS_##name, #name, Subject::subject }

// clang-format off
constexpr SystemCall calls[] = {
    CALL(read, descriptor), CALL(write, descriptor), CALL(readv, descriptor),
    CALL(writev, descriptor), CALL(pread64, descriptor), CALL(pwrite64, descriptor),
    CALL(preadv, descriptor), CALL(pwritev, descriptor), CALL(preadv2, descriptor),
    CALL(pwritev2, descriptor), CALL(fsync, descriptor), CALL(fdatasync, descriptor),
    CALL(syncfs, descriptor), CALL(fallocate, descriptor),
    CALL(ftruncate, descriptor), CALL(flock, descriptor), CALL(fcntl, descriptor),
    CALL(ioctl, descriptor), CALL(getdents64, descriptor), CALL(sendfile, descriptor),
    CALL(splice, descriptor), CALL(copy_file_range, descriptor), CALL(accept4, descriptor),
    CALL(connect, descriptor), CALL(sendto, descriptor), CALL(recvfrom, descriptor),
    CALL(sendmsg, descriptor), CALL(recvmsg, descriptor), CALL(sendmmsg, descriptor),
    CALL(recvmmsg, descriptor),
    CALL(openat, path_second), CALL(statx, path_second), CALL(unlinkat, path_second),
    CALL(renameat2, path_second), CALL(mkdirat, path_second),
    CALL(futex, futex),
    CALL(close, none), CALL(sync, none), CALL(msync, none), CALL(munmap, none),
    CALL(ppoll, poll_list), CALL(pselect6, select_sets),
    CALL(epoll_pwait, none), CALL(nanosleep, none),
    CALL(clock_nanosleep, none), CALL(restart_syscall, none), CALL(rt_sigsuspend, none),
    CALL(rt_sigtimedwait, none), CALL(wait4, none), CALL(waitid, none), CALL(clone, none),
    CALL(io_getevents, none), CALL(mq_timedsend, none), CALL(mq_timedreceive, none),
// Not every architecture has these, and old headers lack the last few.
#ifdef SYS_open
    CALL(open, path_first), CALL(stat, path_first), CALL(poll, poll_list),
    CALL(epoll_wait, none), CALL(pause, none),
#endif
#if defined(SYS__newselect)
    {SYS__newselect, "select", Subject::select_sets}, // SYS_select is then an older call, or none
#elif defined(SYS_select)
    CALL(select, select_sets),
#endif
#if defined(SYS_sync_file_range)
    CALL(sync_file_range, descriptor),
#elif defined(SYS_sync_file_range2)
    CALL(sync_file_range2, descriptor),
#endif
#ifdef SYS_mmap
    CALL(mmap, none),
#endif
#ifdef SYS_mmap2
    CALL(mmap2, none),
#endif
#ifdef SYS_vfork
    CALL(vfork, none),
#endif
#ifdef SYS_accept
    CALL(accept, descriptor),
#endif
#ifdef SYS_recv
    CALL(send, descriptor), CALL(recv, descriptor),
#endif
#ifdef SYS_newfstatat
    CALL(newfstatat, path_second),
#endif
#ifdef SYS_semop
    CALL(semop, none),
#endif
#ifdef SYS_semtimedop
    CALL(semtimedop, none),
#endif
#ifdef SYS_msgrcv
    CALL(msgsnd, none), CALL(msgrcv, none),
#endif
#ifdef SYS_ipc
    CALL(ipc, none),
#endif
#ifdef SYS_socketcall
    CALL(socketcall, none),
#endif
#ifdef SYS_fcntl64
    CALL(fcntl64, descriptor),
#endif
#ifdef SYS_futex_time64
    CALL(futex_time64, futex), CALL(clock_nanosleep_time64, none), CALL(ppoll_time64, poll_list),
    CALL(pselect6_time64, select_sets),
#endif
#ifdef SYS_io_uring_enter
    CALL(io_uring_enter, none),
#endif
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, none),
#endif
};
// clang-format on

} // namespace

const SystemCall *find_system_call(uint64_t number) {
    for (const SystemCall &call : calls) {
        if (static_cast<uint64_t>(call.number) == number)
            return &call;
    }
    return nullptr;
}

} // namespace latmet::os
