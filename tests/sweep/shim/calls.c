// The calls to the file system: each gets a kind, and the chosen one gets its fault.
#include "shim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(performance-no-int-to-ptr,readability-inconsistent-declaration-parameter-name)

struct Call {
    long number;
    long arguments[6];
    const char *kind; // null unless it goes to the file system
    int descriptor;   // of the file, or of the directory that has `name`
    const char *name;
};

enum Use { plain_file, written_file, proc_file, proc_stat_file, thread_file };
// For each thread, since the monitor has descriptors of its own.
static __thread unsigned char uses[64];

static unsigned char *use_of(long descriptor) {
    return &uses[(unsigned long)descriptor % sizeof uses];
}

static int is_in_proc(const struct Call *call) {
    if (call->name[0] == '/' || call->descriptor == AT_FDCWD)
        return strncmp(call->name, "/proc", 5) == 0;
    return *use_of(call->descriptor) >= proc_file;
}

// What a process reads about its own threads depends on how the kernel has scheduled them, and so
// does whether it reads more. Those calls cannot be numbered, and get no fault.
static int is_about_a_thread(const struct Call *call) {
    if (call->name[0] == '/')
        return strstr(call->name, "/proc/self/task") == call->name ||
               strstr(call->name, "/proc/thread-self") == call->name;
    return call->descriptor != AT_FDCWD && *use_of(call->descriptor) == thread_file;
}

static const char *kind_by_name(const struct Call *call) {
    switch (call->number) {
    case SYS_openat:
        if (is_in_proc(call))
            return "open-proc";
        return (call->arguments[2] & O_CREAT) != 0 ? "create" : "open";
    case SYS_statx:
#ifdef SYS_newfstatat
    case SYS_newfstatat:
#endif
        return call->name[0] != '\0' ? "stat" : "fstat";
    case SYS_renameat2:
        return "rename";
    case SYS_unlinkat:
        return "unlink";
    case SYS_mkdirat:
        return "mkdir";
    case SYS_utimensat:
    case SYS_fchmodat:
    case SYS_fchownat:
    case SYS_linkat:
        return "change";
    default:
        return NULL;
    }
}

static const char *kind_by_descriptor(const struct Call *call) {
    switch (call->number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_getdents64:
        if (is_in_proc(call))
            return "read-proc";
        return call->number == SYS_getdents64 ? "list" : "read";
    case SYS_write:
    case SYS_pwrite64:
        return call->descriptor != STDERR_FILENO || *use_of(STDERR_FILENO) == written_file ? "write"
                                                                                           : NULL;
    case SYS_close:
        if (is_in_proc(call))
            return NULL;
        return *use_of(call->descriptor) == written_file ? "close-written" : "close";
    case SYS_flock:
        return "flock";
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_fchmod:
    case SYS_fchown:
    case SYS_fsync:
        return "change";
    default:
        return NULL;
    }
}

static void classify(struct Call *call) {
    call->descriptor = (int)call->arguments[0];
    call->name = "";
    call->kind = kind_by_descriptor(call);
    if (call->kind != NULL)
        return;
    call->name = call->arguments[1] != 0 ? (const char *)call->arguments[1] : "";
    call->kind = kind_by_name(call);
}

static void put_path(const struct Call *call, char *path, size_t room) {
    ssize_t size = 0;
    if (call->name[0] != '/') {
        char link[48];
        snprintf(link, sizeof link, "/proc/thread-self/fd/%d", call->descriptor);
        size = readlink(link, path, room - 1);
        size = size > 0 ? size : 0;
    }
    snprintf(path + size, room - (size_t)size, "%s%s", size > 0 && call->name[0] != '\0' ? "/" : "",
             call->name);
}

static void trace(const struct Call *call) {
    char *path = world->fault.path;
    put_path(call, path, sizeof world->fault.path);
    const size_t room = sizeof world->trace - world->trace_size;
    const int size = snprintf(world->trace + world->trace_size, room, "%s\t%d\t%s\n", call->kind,
                              is_library_thread(), path);
    if ((size_t)size >= room)
        raise(SIGABRT);
    world->trace_size += (unsigned)size;
}

static long make(const struct Call *call) {
    const long *words = call->arguments;
    return real_syscall(call->number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// Returns the error with which the call fails, or 0.
static int strike(struct Call *call, struct sweep_fault *fault) {
    fault->has_struck = 1;
    put_path(call, fault->path, sizeof fault->path);
    switch (fault->action) {
    case sweep_shorten: {
        // Room for one entry of a directory.
        const long most = call->number == SYS_getdents64 ? 96 : (call->arguments[2] + 1) / 2;
        call->arguments[2] = call->arguments[2] < most ? call->arguments[2] : most;
        return 0;
    }
    case sweep_precede: {
        const long result = make(call);
        if (call->number == SYS_openat && result >= 0)
            close((int)result);
        return 0;
    }
    case sweep_stop:
        return stop_in_mid_order();
    case sweep_delay:
        sweep_sleep(5 * sweep_second);
        return 0;
    case sweep_kill:
        return raise(SIGKILL);
    default:
        return fault->error;
    }
}

static int error_for(struct Call *call) {
    struct sweep_fault *fault = &world->fault;
    if (is_about_a_thread(call))
        return 0;
    if (world->is_tracing)
        trace(call);
    while (world->hangs && is_library_thread() && !is_in_proc(call))
        sweep_sleep(sweep_second / 2);
    if (fault->action == sweep_nothing)
        return 0;
    if (!fault->has_struck)
        return strcmp(call->kind, fault->kind) == 0 && --fault->countdown == 0 ? strike(call, fault)
                                                                               : 0;
    const int lasts = (fault->action == sweep_fill && strcmp(call->kind, "write") == 0) ||
                      (fault->action == sweep_break && !is_in_proc(call));
    return lasts ? fault->error : 0;
}

// The kernel dates a file by the real clock.
static void date(int descriptor, const char *name) {
    const struct timespec times[] = {wall_time(), wall_time()};
    const int kept = errno;
    if (name[0] == '\0')
        futimens(descriptor, times);
    else
        utimensat(descriptor, name, times, AT_SYMLINK_NOFOLLOW);
    errno = kept;
}

static void note_opening(const struct Call *call, long descriptor) {
    const long flags = call->arguments[2];
    const char *last_name = strrchr(call->name, '/');
    if (!is_in_proc(call))
        *use_of(descriptor) = (flags & O_ACCMODE) != O_RDONLY ? written_file : plain_file;
    else if (is_about_a_thread(call))
        *use_of(descriptor) = thread_file;
    else if (last_name != NULL && strcmp(last_name, "/stat") == 0)
        *use_of(descriptor) = proc_stat_file;
    else
        *use_of(descriptor) = proc_file;
    // A file that the shim has dated has changed at another time than it was modified.
    struct stat status;
    if ((flags & O_CREAT) != 0 && fstat((int)descriptor, &status) == 0 &&
        status.st_mtime == status.st_ctime)
        date((int)descriptor, "");
}

static long follow_up(const struct Call *call, long result) {
    const struct timespec *times = (const struct timespec *)call->arguments[2];
    if (call->number == SYS_openat)
        note_opening(call, result);
    else if (strcmp(call->kind, "write") == 0 || call->number == SYS_mkdirat ||
             (call->number == SYS_utimensat && (times == NULL || times[1].tv_nsec == UTIME_NOW)))
        date(call->descriptor, call->name);
    else if (call->number == SYS_read && *use_of(call->descriptor) == proc_stat_file)
        return correct_start_time((char *)call->arguments[1], (size_t)result,
                                  (size_t)call->arguments[2]);
    return result;
}

// Runs get their IDs from this, and the order of their IDs decides the order of later calls.
static long fill_randomly(unsigned char *bytes, long size) {
    for (long i = 0; i < size; i++) {
        world->random = world->random * 6364136223846793005U + 1442695040888963407U;
        bytes[i] = (unsigned char)(world->random >> 56);
    }
    return size;
}

EXPORTED long syscall(long number, ...) {
    sweep_world();
    struct Call call = {.number = number};
    long *words = call.arguments;
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_futex && ((int)words[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
        return wait_on_futex((const uint32_t *)words[0], (uint32_t)words[2],
                             (const long *)words[3]);
    if (number == SYS_getrandom)
        return fill_randomly((unsigned char *)words[0], words[1]);
    classify(&call);
    if (call.kind == NULL)
        return make(&call);
    const int error = error_for(&call);
    if (error == 0) {
        const long result = make(&call);
        return result >= 0 ? follow_up(&call, result) : result;
    }
    // Linux frees the descriptor whatever close returns.
    if (number == SYS_close)
        make(&call);
    errno = error;
    return -1;
}

// Returns true, with errno set, if a call that libc makes itself must fail.
static int fails(const char *kind, int descriptor, const char *name) {
    sweep_world();
    struct Call call = {.number = -1, .kind = kind, .descriptor = descriptor, .name = name};
    const int error = error_for(&call);
    if (error != 0)
        errno = error;
    return error != 0;
}

EXPORTED void *mmap64(void *address, size_t size, int protection, int flags, int descriptor,
                      off64_t offset) {
    sweep_world();
    if (descriptor >= 0 && fails("map", descriptor, ""))
        return MAP_FAILED;
    return (void *)real_syscall(SYS_mmap, address, size, (long)protection, (long)flags,
                                (long)descriptor, offset);
}

EXPORTED int stat64(const char *name, struct stat64 *status) {
    return fails("stat", AT_FDCWD, name) ? -1 : fstatat64(AT_FDCWD, name, status, 0);
}

// NOLINTEND(performance-no-int-to-ptr,readability-inconsistent-declaration-parameter-name)
