// How the sweep steers a process. Only one runs at a time: it stops itself when it has obeyed an
// order, and the sweep continues it with the next.
#include "shim.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct sweep_world *world;
long (*real_syscall)(long number, ...);
static long own_slot;

void *next_symbol(const char *name) {
    return dlsym(RTLD_NEXT, name);
}

// Another library's constructor may call the shim before the shim's own has run.
EXPORTED __attribute__((constructor)) struct sweep_world *sweep_world(void) {
    if (world != NULL)
        return world;
    real_syscall = next_symbol("syscall");
    const char *path = getenv("SWEEP_WORLD");
    const char *slot = getenv("SWEEP_SLOT");
    if (path == NULL || slot == NULL)
        abort();
    own_slot = strtol(slot, NULL, 10);
    const int file = open(path, O_RDWR);
    void *(*map)(void *, size_t, int, int, int, off64_t) = next_symbol("mmap64");
    world = map(NULL, sizeof *world, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (world == MAP_FAILED)
        abort();
    close(file);
    return world;
}

EXPORTED struct sweep_process *sweep_self(void) {
    return &sweep_world()->processes[own_slot];
}

int stop_in_mid_order(void) {
    world->is_in_mid_order = 1;
    return raise(SIGSTOP);
}

static void fork_into(long slot) {
    const pid_t child = fork();
    if (child == 0) {
        own_slot = slot;
        forget_threads();
        return;
    }
    world->processes[slot].pid = child;
    waitpid(child, &world->processes[slot].status, WUNTRACED);
}

EXPORTED void sweep_await_order(char order[sweep_order_size]) {
    for (;;) {
        raise(SIGSTOP);
        memcpy(order, sweep_self()->order, sweep_order_size);
        if (strncmp(order, "fork ", 5) == 0) {
            fork_into(strtol(order + 5, NULL, 10));
        } else if (strncmp(order, "wait ", 5) == 0) {
            struct sweep_process *child = &world->processes[strtol(order + 5, NULL, 10)];
            waitpid(child->pid, &child->status, WUNTRACED);
        } else {
            return;
        }
    }
}

// The library calls syslog once it has retired the host's logger at exit. No line may reach the
// machine's own log.
static void log_line(const char *format, va_list arguments) {
    const size_t room = sizeof world->log - world->log_size;
    const int size = vsnprintf(world->log + world->log_size, room, format, arguments);
    if ((size_t)size >= room)
        return;
    world->log_size += (unsigned)size;
    world->log[world->log_size++] = '\n';
}

EXPORTED void syslog(int priority, const char *format, ...) {
    (void)priority;
    va_list arguments;
    va_start(arguments, format);
    log_line(format, arguments);
    va_end(arguments);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
EXPORTED void __syslog_chk(int priority, int flag, const char *format, ...) {
    (void)priority;
    (void)flag;
    va_list arguments;
    va_start(arguments, format);
    log_line(format, arguments);
    va_end(arguments);
}

// The command sleeps while it waits for a daemon, so the sweep must let that run.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int usleep(useconds_t microseconds) {
    world->elapsed_ns += microseconds * UINT64_C(1000);
    return stop_in_mid_order();
}

typedef int Main(int argc, char **argv, char **environment);
static Main *commands_main;

static void redirect(int descriptor, const char *path) {
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    dup2(file, descriptor);
    close(file);
}

// Loading the command takes several times as long as a reading. So it is loaded once, and a fork of
// it obeys one order: "OUTPUT ERRORS ARGUMENT...".
static int serve(int argc, char **argv, char **environment) {
    char order[sweep_order_size];
    sweep_await_order(order);
    redirect(STDOUT_FILENO, strtok(order, " "));
    redirect(STDERR_FILENO, strtok(NULL, " "));
    char *arguments[16] = {argv[0]};
    for (argc = 1; argc < 15 && (arguments[argc] = strtok(NULL, " ")) != NULL;)
        argc++;
    const int status = commands_main(argc, arguments, environment);
    fflush(NULL);
    _exit(status);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
EXPORTED int __libc_start_main(Main *main, int argc, char **argv, void *init, void *fini,
                               void *loader_fini, void *stack_end) {
    int (*start)(Main *, int, char **, void *, void *, void *, void *) =
        next_symbol("__libc_start_main");
    commands_main = main;
    return start(getenv("SWEEP_SERVE") != NULL ? serve : main, argc, argv, init, fini, loader_fini,
                 stack_end);
}
