/* Chains of calls that end in a wait or a spin. Tests load this library as it is built in several
 * ways. Each entry point takes a descriptor: it reads a byte from that, or spins if it is -1. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/* No inlining, cloning or tail call may change a chain. */
#if defined(__clang__)
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif
#define STAY() __asm__ volatile("" ::: "memory")
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#ifndef INNER
#define INNER inner
#endif

/* GNU ld gives the same build ID to files that differ only in their local symbols. */
#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)
const char inner_name[] = NAME_OF(INNER);

int keeps_spinning = 1;
int has_arrived;

WHOLE static void INNER(int descriptor) {
    char byte;
    __atomic_store_n(&has_arrived, 1, __ATOMIC_RELAXED);
    if (descriptor >= 0 && read(descriptor, &byte, 1) < 0)
        _exit(1);
    while (descriptor < 0 && __atomic_load_n(&keeps_spinning, __ATOMIC_RELAXED))
        STAY();
}

WHOLE static void middle(int descriptor) {
    INNER(descriptor);
    STAY();
}

WHOLE void plain(int descriptor) {
    middle(descriptor);
    STAY();
}

WHOLE static void descend(int descriptor, int depth) {
    if (depth > 0)
        descend(descriptor, depth - 1);
    else if (descriptor != -2)
        INNER(descriptor);
    STAY();
}

WHOLE void deep(int descriptor) {
    descend(descriptor, 100);
    STAY();
}

/* These two wait with variables that still hold the frames of an earlier `descend`. */
WHOLE static void with_buffer(int descriptor) {
    char buffer[3000];
    USE(buffer);
    __atomic_store_n(&has_arrived, 1, __ATOMIC_RELAXED);
    if (read(descriptor, buffer, 1) < 0)
        _exit(1);
}

WHOLE static void with_alloca(int descriptor, size_t size) {
    char *buffer = alloca(size);
    USE(buffer);
    __atomic_store_n(&has_arrived, 1, __ATOMIC_RELAXED);
    if (read(descriptor, buffer, 1) < 0)
        _exit(1);
}

WHOLE void buffer_by_pointer(int descriptor) {
    void (*volatile call)(int) = with_buffer;
    descend(-2, 200);
    call(descriptor);
    STAY();
}

WHOLE void alloca_by_name(int descriptor) {
    descend(-2, 200);
    with_alloca(descriptor, 3000);
    STAY();
}

WHOLE void alloca_by_pointer(int descriptor) {
    void (*volatile call)(int, size_t) = with_alloca;
    descend(-2, 200);
    call(descriptor, 3000);
    STAY();
}

WHOLE static void recursing(int descriptor, size_t size) {
    void (*volatile call)(int, size_t) = recursing;
    char *buffer = alloca(size);
    USE(buffer);
    if (size > 100)
        call(descriptor, 100);
    __atomic_store_n(&has_arrived, 1, __ATOMIC_RELAXED);
    if (size == 100 && read(descriptor, buffer, 1) < 0)
        _exit(1);
}

WHOLE void alloca_twice(int descriptor) {
    recursing(descriptor, 200);
    STAY();
}

WHOLE void huge_frame(int descriptor) {
    char buffer[150000];
    USE(buffer);
    middle(descriptor);
    USE(buffer);
}

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

WHOLE void locking(int descriptor) {
    (void)descriptor;
    __atomic_store_n(&has_arrived, 1, __ATOMIC_RELAXED);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    STAY();
}

WHOLE void reading_clock(int descriptor) {
    struct timespec now;
    (void)descriptor;
    __atomic_store_n(&has_arrived, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&keeps_spinning, __ATOMIC_RELAXED))
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static int handlers_descriptor;

WHOLE static void handler(int number) {
    (void)number;
    INNER(handlers_descriptor);
    STAY();
}

WHOLE void signalled(int descriptor) {
    handlers_descriptor = descriptor;
    signal(SIGUSR2, handler);
    raise(SIGUSR2);
    STAY();
}

#if defined(__x86_64__)
/* It has no rule in .eh_frame, and leaves the frame pointer as its caller set it. */
__asm__(".text\n"
        ".type no_rule, @function\n"
        "no_rule: push %rax; call *%rsi; pop %rax; ret\n"
        ".size no_rule, . - no_rule\n");
__attribute__((visibility("hidden"))) void no_rule(int descriptor, void (*callee)(int));

WHOLE void through_assembly(int descriptor) {
    no_rule(descriptor, INNER);
    STAY();
}
#endif
