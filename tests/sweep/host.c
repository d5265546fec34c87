// A daemon that does what the sweep orders, a word at a time. It uses only latmet's public
// interface, and no more of that than 0.2.0 has. Its settings come from LATMET.
#include "world.h"

#include <latmet/latmet.h>

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <syslog.h>
#include <unistd.h>

enum { own_files = 16 };

static char **arguments;
static char *rest_of_order;
static int has_monitor;
// Descriptors 0 to 15 are all open on this file of the host's own, unless it is 0.
static ino_t own_file;

static void log_line(int priority, const char *line, void *arg) {
    (void)arg;
    syslog(priority, "%s", line);
}

// The machine does not let the sweep set this up.
static void require(int holds) {
    if (!holds) {
        log_line(0, strerror(errno), NULL);
        _exit(sweep_status_of_refusal);
    }
}

static char *word(void) {
    char *next = strtok_r(NULL, " ", &rest_of_order);
    if (next == NULL)
        abort();
    return next;
}

static unsigned number(void) {
    return (unsigned)strtoul(word(), NULL, 0);
}

static void record(unsigned count) {
    for (unsigned i = 0; i < count; i++)
        latmet_record(latmet_get_site("call"), 1000000);
}

static void work(void) {
    const unsigned count = number();
    // The first call may be the process's last, and is then not made.
    for (unsigned i = 0; i < count; i++) {
        record(1);
        sweep_self()->calls++;
    }
}

static void work_uncounted(void) {
    record(number());
}

static void begin_call(void) {
    (void)latmet_begin(latmet_get_site("open"));
}

static void tick(void) {
    if (has_monitor)
        sweep_sleep(sweep_second +
                    sweep_second / 10); // a period, and time for the monitor to start;
    else
        latmet_tick();
    sweep_self()->calls_at_last_tick = sweep_self()->calls;
}

static void flush(void) {
    latmet_flush();
    sweep_self()->calls_at_last_tick = sweep_self()->calls;
}

static void configure(void) {
    if (latmet_configure(word()) != 0)
        abort();
}

static void start_monitor(void) {
    has_monitor = 1;
    if (latmet_configure("monitor=on") != 0)
        abort();
}

static void leave(void) {
    exit(0);
}

static void leave_abruptly(void) {
    _exit(0);
}

static void crash(void) {
    raise(SIGKILL);
}

static void execute_again(void) {
    char slot[16];
    snprintf(slot, sizeof slot, "%d", (int)(sweep_self() - sweep_world()->processes));
    setenv("SWEEP_SLOT", slot, 1);
    execv(arguments[0], arguments);
    require(0);
}

static void new_session(void) {
    require(setsid() > 0);
}

static void change_group(void) {
    const gid_t group = number();
    require(setgroups(0, NULL) == 0 && setgid(group) == 0);
}

static void change_user(void) {
    require(setuid(number()) == 0);
}

static void change_effective_user(void) {
    require(seteuid(0) == 0 && seteuid(number()) == 0);
}

static void change_file_user(void) {
    const uid_t user = number();
    setfsuid(user);
    require((uid_t)setfsuid(user) == user);
}

static void change_file_group(void) {
    const gid_t group = number();
    setfsgid(group);
    require((gid_t)setfsgid(group) == group);
}

static void drop_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    require(syscall(SYS_capset, &header, none) == 0);
}

static void forbid_dumps(void) {
    require(prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) == 0);
}

// Landlock then refuses this thread the given accesses, everywhere.
static void forbid_access(void) {
    const uint64_t accesses = number();
    const long rules = syscall(SYS_landlock_create_ruleset, &accesses, sizeof accesses, 0);
    require(rules >= 0 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
            syscall(SYS_landlock_restrict_self, rules, 0) == 0);
    close((int)rules);
}

// A seccomp filter then refuses this thread the system call with the given number.
static void refuse_call(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number(), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof steps / sizeof steps[0], steps};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0L, 0L) == 0);
}

static void change_root(void) {
    require(chroot(word()) == 0 && chdir("/") == 0);
}

static void change_directory(void) {
    require(chdir(word()) == 0);
}

static void change_umask(void) {
    umask(number());
}

static void clear_environment(void) {
    clearenv();
}

static void limit(int resource, rlim_t most) {
    struct rlimit limits;
    require(getrlimit(resource, &limits) == 0);
    limits.rlim_cur = most;
    require(setrlimit(resource, &limits) == 0);
}

static void limit_descriptors(void) {
    limit(RLIMIT_NOFILE, number());
}

static void limit_file_size(void) {
    limit(RLIMIT_FSIZE, number());
}

static void limit_memory(void) {
    limit(RLIMIT_AS, 1);
}

static void limit_processes(void) {
    limit(RLIMIT_NPROC, 0);
}

static void lock_memory(void) {
    limit(RLIMIT_MEMLOCK, number());
    require(mlockall(MCL_FUTURE) == 0);
}

static void close_descriptors(void) {
    for (int descriptor = 0; descriptor < 64; descriptor++)
        close(descriptor);
}

static void reuse_descriptors(void) {
    close_descriptors();
    struct stat status;
    require(memfd_create("own", 0) == 0 && fstat(0, &status) == 0);
    for (int descriptor = 1; descriptor < own_files; descriptor++)
        require(dup(0) == descriptor);
    own_file = status.st_ino;
}

static void check_descriptors(void) {
    struct stat status;
    for (int descriptor = 0; own_file != 0 && descriptor < own_files; descriptor++) {
        if (fstat(descriptor, &status) != 0 || status.st_ino != own_file || status.st_size != 0)
            _exit(sweep_status_of_harm);
    }
}

// Later mounts of this process then reach no other.
static void unshare_mounts(void) {
    require(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}

static void unshare_users(void) {
    require(unshare(CLONE_NEWUSER) == 0);
}

static void cover(void) {
    unshare_mounts();
    require(mount("cover", word(), "tmpfs", 0, NULL) == 0);
}

static void protect(void) {
    const char *path = word();
    unshare_mounts();
    require(mount(path, path, NULL, MS_BIND, NULL) == 0 &&
            mount(NULL, path, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) == 0);
}

static void rename_host(void) {
    require(unshare(CLONE_NEWUTS) == 0 && sethostname("other", 5) == 0);
}

static void *obey_the_rest(void *unused);

// Obeys the rest of the order on a thread with this many bytes of stack.
static void use_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    errno = pthread_attr_setstacksize(&attributes, number());
    sweep_world()->next_is_own = 1;
    require(errno == 0 && pthread_create(&thread, &attributes, obey_the_rest, NULL) == 0);
    pthread_join(thread, NULL);
}

static const struct {
    const char *name;
    void (*obey)(void);
} verbs[] = {
    {"work", work},
    {"uncounted", work_uncounted},
    {"begin", begin_call},
    {"tick", tick},
    {"flush", flush},
    {"configure", configure},
    {"monitor", start_monitor},
    {"exit", leave},
    {"_exit", leave_abruptly},
    {"crash", crash},
    {"exec", execute_again},
    {"setsid", new_session},
    {"setgid", change_group},
    {"setuid", change_user},
    {"seteuid", change_effective_user},
    {"setfsuid", change_file_user},
    {"setfsgid", change_file_group},
    {"drop-capabilities", drop_capabilities},
    {"forbid-dumps", forbid_dumps},
    {"landlock", forbid_access},
    {"seccomp", refuse_call},
    {"chroot", change_root},
    {"chdir", change_directory},
    {"umask", change_umask},
    {"clearenv", clear_environment},
    {"limit-descriptors", limit_descriptors},
    {"limit-file-size", limit_file_size},
    {"limit-memory", limit_memory},
    {"limit-processes", limit_processes},
    {"mlockall", lock_memory},
    {"close-descriptors", close_descriptors},
    {"reuse-descriptors", reuse_descriptors},
    {"unshare-mounts", unshare_mounts},
    {"unshare-users", unshare_users},
    {"cover", cover},
    {"protect", protect},
    {"rename-host", rename_host},
    {"stack", use_stack},
};

static void obey(const char *verb) {
    for (size_t i = 0; i < sizeof verbs / sizeof verbs[0]; i++) {
        if (strcmp(verb, verbs[i].name) == 0) {
            verbs[i].obey();
            sweep_sleep(0);
            check_descriptors();
            return;
        }
    }
    abort();
}

static void *obey_the_rest(void *unused) {
    for (const char *verb; (verb = strtok_r(NULL, " ", &rest_of_order)) != NULL;)
        obey(verb);
    return unused;
}

int main(int argc, char **argv) {
    (void)argc;
    arguments = argv;
    latmet_set_logger(log_line, NULL);
    if (latmet_configure("monitor=off") != 0)
        abort();
    for (;;) {
        char order[sweep_order_size];
        sweep_await_order(order);
        rest_of_order = order;
        obey_the_rest(NULL);
    }
}
