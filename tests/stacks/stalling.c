/* A program that stalls in a timed call, in the way that its argument names. It prints latmet's
 * lines, and ends when its stuck call has had one. */
#define LATMET_WATCH_TIMERS
#include <latmet/latmet.h>
#include <latmet/timers.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WHOLE __attribute__((noinline))

static int reported[2];
static int never_written[2];

static void check(int is_fine) {
    if (!is_fine)
        _exit(3);
}

/* It uses neither malloc nor stdio, whose locks may be held. */
static void print_line(int priority, const char *line, void *arg) {
    (void)priority;
    (void)arg;
    check(write(STDOUT_FILENO, line, strlen(line)) > 0 && write(STDOUT_FILENO, "\n", 1) == 1);
    if (strstr(line, "Still running") != NULL)
        check(write(reported[1], "", 1) == 1);
}

static void wait_on(const int *ends) {
    char byte;
    check(read(ends[0], &byte, 1) == 1);
}

WHOLE static void look_up(void) {
    char byte;
    check(read(reported[0], &byte, 1) == 1);
}

WHOLE static void save_state(void) {
    DEF_TIMERS;
    START_TIMER;
    look_up();
    END_TIMER3("save_state", 1000);
}

static void start(void *(*run)(void *), void *arg) {
    pthread_t thread;
    check(pthread_create(&thread, NULL, run, arg) == 0);
}

#if !defined(STATIC)

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

static int is_heap_locked;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(SANITIZED)
void *__libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier): glibc's own name */

/* An allocator with one lock, which a stuck thread may hold for good. */
void *malloc(size_t size) {
    while (__atomic_load_n(&is_heap_locked, __ATOMIC_RELAXED))
        pause();
    return __libc_malloc(size);
}
#endif

static void *stall_in_malloc(void *unused) {
    LATMET_SCOPE("stalled");
    __atomic_store_n(&is_heap_locked, 1, __ATOMIC_RELAXED);
    void *volatile memory = malloc(1);
    free(memory);
    return unused;
}

/* dlopen holds the loader's lock while it opens a FIFO that has no writer. */
static void *stall_in_dlopen(void *path) {
    LATMET_SCOPE("stalled");
    return dlopen(path, RTLD_NOW);
}

static void *load_and_unload(void *path) {
    for (;;) {
        LATMET_SCOPE("loading");
        for (int i = 0; i < 300; i++) {
            void *library = dlopen(path, RTLD_NOW);
            check(library != NULL && dlclose(library) == 0);
        }
    }
    return NULL;
}

#endif

static void *read_line(void *stream) {
    char line[8];
    check(fgets(line, sizeof line, stream) != NULL);
    return NULL;
}

/* It waits for the stream that read_line holds, and itself holds the lock that fopen needs. */
static void *stall_in_stdio(void *stream) {
    while (ftrylockfile(stream) == 0) {
        funlockfile(stream);
        usleep(1000);
    }
    LATMET_SCOPE("stalled");
    fflush(NULL);
    return NULL;
}

static void *spin_in_calls(void *unused) {
    for (;;) {
        LATMET_SCOPE("spinning");
        for (volatile int i = 0; i < 1000000000; i++)
            continue;
    }
    return unused;
}

static void fork_and_wait(void (*work)(void)) {
    int status = 1;
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    check(waitpid(child, &status, 0) == child && status == 0);
}

static void nothing(void) {}

WHOLE static void stall_anew(void) {
    check(pipe(reported) == 0);
    save_state();
}

/* Each of these returns when its stalled thread has had a line. */
static void stall_elsewhere(const char *how, char *path) {
    if (strcmp(how, "stdio") == 0) {
        FILE *stream = fdopen(never_written[0], "r");
        start(read_line, stream);
        start(stall_in_stdio, stream);
    } else if (strcmp(how, "spinning") == 0) {
        start(spin_in_calls, NULL);
#if !defined(STATIC)
    } else if (strcmp(how, "malloc") == 0) {
        start(stall_in_malloc, NULL);
    } else if (strcmp(how, "dlopen") == 0) {
        start(stall_in_dlopen, path);
    } else if (strcmp(how, "dlclose") == 0) {
        start(load_and_unload, path);
        for (int i = 0; i < 10; i++)
            wait_on(reported);
#endif
    }
    (void)path;
    wait_on(reported);
}

static int has_loaded(const char *name) {
    char line[512];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps != NULL && fgets(line, sizeof line, maps) != NULL)
        found |= strstr(line, name) != NULL;
    check(maps != NULL && fclose(maps) == 0);
    return found;
}

static void wait_for_idle_unwinder(void) {
    check(
        system("until grep -qs '(latmet-stack) S' /proc/$PPID/task/*/stat; do sleep 0.01; done") ==
        0);
}

static void *turn_stacks_on(void *unused) {
    latmet_configure("stack=on");
    return unused;
}

/* libdw is a FIFO, so dlopen is under way once this open returns. */
static void begin_slow_load(const char *path) {
    start(turn_stacks_on, NULL);
    check(open(path, O_WRONLY) >= 0);
}

static void take_step(const char *step, char *path) {
    if (strcmp(step, "stall") == 0)
        save_state();
    else if (strcmp(step, "replace") == 0)
        check(rename("replacement", path) == 0);
    else if (strcmp(step, "settle") == 0)
        wait_for_idle_unwinder();
    else if (strcmp(step, "slow-load") == 0)
        begin_slow_load(path);
    else if (strcmp(step, "chroot") == 0)
        check(chroot(".") == 0);
    else if (strcmp(step, "setuid") == 0)
        check(setuid(65534) == 0);
    else if (strcmp(step, "dumpable") == 0)
        check(prctl(PR_SET_DUMPABLE, 1) == 0);
    else if (strcmp(step, "fork") == 0)
        fork_and_wait(nothing);
    else if (strcmp(step, "stall-in-child") == 0)
        fork_and_wait(stall_anew);
    else if (strcmp(step, "exec") == 0)
        execl("/bin/ls", "ls", "/proc/self/fd", (char *)NULL);
    else if (strcmp(step, "_exit") == 0)
        _exit(0);
    else if (strcmp(step, "pthread_exit") == 0)
        pthread_exit(NULL);
    else if (strcmp(step, "libdw?") == 0)
        print_line(0, has_loaded("/libdw") ? "libdw is loaded" : "libdw is not loaded", NULL);
    else if (strchr(step, '=') != NULL)
        check(latmet_configure(step) == 0);
    else
        stall_elsewhere(step, path);
}

/* The arguments are a path that some steps use, and then the steps. */
int main(int argc, char **argv) {
    alarm(20);
    check(pipe(reported) == 0 && pipe(never_written) == 0);
    latmet_set_logger(print_line, NULL);
    check(latmet_configure("monitor=on; stuck=30ms; period=10ms; burst=1000") == 0);
    /* A first line makes glibc read the time zone, with malloc and stdio. */
    LATMET_RECORD("first", 5000000000);
    usleep(20000);
    for (int i = 2; i < argc; i++)
        take_step(argv[i], argv[1]);
    return 0;
}
