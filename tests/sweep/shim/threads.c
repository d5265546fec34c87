// The library's threads, on the sweep's clocks. A timed wait of such a thread ends only when the
// host's thread lets time pass, and that goes on only once they all wait again. So a run with the
// monitor takes no real time, and goes the same way every time.
#include "shim.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum State { unused, busy, waiting, done };

struct Thread {
    _Atomic enum State state;
    uint32_t *_Atomic word;
    _Atomic uint32_t expected;
    _Atomic uint64_t deadline_ns;
    pthread_t handle;
    void *(*run)(void *arg);
    void *arg;
};

enum { most_threads = 16 };
static struct Thread threads[most_threads];
static __thread struct Thread *self;
// The time as this process's threads know it. Another process's wait does not wake them.
static _Atomic uint64_t known_ns;
// Counts the times that a thread has begun to wait, or has ended.
static _Atomic uint32_t rests;

void forget_threads(void) {
    memset(threads, 0, sizeof threads);
}

int is_library_thread(void) {
    return self != NULL;
}

static void wake(void *word) {
    real_syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void rest(enum State state) {
    self->state = state;
    rests++;
    wake(&rests);
}

static int has_changed(const uint32_t *word, uint32_t expected) {
    return __atomic_load_n(word, __ATOMIC_SEQ_CST) != expected;
}

static int may_go_on(const struct Thread *thread) {
    return has_changed(thread->word, thread->expected) || known_ns >= thread->deadline_ns;
}

// Returns once every thread waits, and gives the earliest of their deadlines.
static uint64_t settle(void) {
    for (;;) {
        const uint32_t before = rests;
        uint64_t earliest_ns = UINT64_MAX;
        int is_quiet = 1;
        for (struct Thread *thread = threads; thread < threads + most_threads; thread++) {
            const enum State state = thread->state;
            const int is_due = state == waiting && may_go_on(thread);
            if (is_due)
                wake(thread->word);
            if (state == waiting && thread->deadline_ns < earliest_ns)
                earliest_ns = thread->deadline_ns;
            is_quiet = is_quiet && state != busy && !is_due;
        }
        if (is_quiet && rests == before)
            return earliest_ns;
        // A thread that was just going to sleep has missed the wake, and needs another.
        const long patience[] = {0, 2000000};
        real_syscall(SYS_futex, &rests, FUTEX_WAIT_PRIVATE, before, patience);
    }
}

static void move_time_to(uint64_t ns) {
    if (ns > world->elapsed_ns)
        world->elapsed_ns = ns;
    known_ns = world->elapsed_ns;
}

EXPORTED void sweep_let_threads_run(uint64_t ns) {
    settle();
    if (ns != 0) {
        move_time_to(world->elapsed_ns + ns);
        settle();
    }
}

static void wait_in_library_thread(uint32_t *word, uint32_t expected, uint64_t deadline_ns) {
    self->word = word;
    self->expected = expected;
    self->deadline_ns = deadline_ns;
    rest(waiting);
    while (!may_go_on(self))
        real_syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, NULL);
    self->state = busy;
}

static void wait_in_hosts_thread(const uint32_t *word, uint32_t expected, uint64_t deadline_ns) {
    for (;;) {
        const uint64_t earliest_ns = settle();
        if (has_changed(word, expected) || world->elapsed_ns >= deadline_ns)
            return;
        if (earliest_ns == UINT64_MAX && deadline_ns == UINT64_MAX)
            abort(); // nothing could end this wait
        move_time_to(earliest_ns < deadline_ns ? earliest_ns : deadline_ns);
    }
}

long wait_on_futex(uint32_t *word, long operation, uint32_t expected, const long *timeout) {
    if (operation != FUTEX_WAIT_PRIVATE)
        abort();
    const uint64_t deadline_ns =
        timeout == NULL
            ? UINT64_MAX
            : world->elapsed_ns + (uint64_t)timeout[0] * sweep_second + (uint64_t)timeout[1];
    if (self != NULL)
        wait_in_library_thread(word, expected, deadline_ns);
    else
        wait_in_hosts_thread(word, expected, deadline_ns);
    errno = ETIMEDOUT;
    return has_changed(word, expected) ? 0 : -1;
}

void delay_this_thread(uint64_t ns) {
    static uint32_t never_changes;
    const long timeout[] = {(long)(ns / sweep_second), (long)(ns % sweep_second)};
    wait_on_futex(&never_changes, FUTEX_WAIT_PRIVATE, 0, timeout);
}

static void *run_thread(void *thread) {
    self = thread;
    void *result = self->run(self->arg);
    rest(done);
    return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                            void *(*run)(void *arg), void *arg) {
    int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) =
        next_symbol("pthread_create");
    if (world->next_is_own) {
        world->next_is_own = 0;
        return create(handle, attributes, run, arg);
    }
    struct Thread *thread = threads;
    while (thread->state != unused) {
        if (++thread == threads + most_threads)
            abort();
    }
    thread->run = run;
    thread->arg = arg;
    thread->state = busy;
    const int error = create(handle, attributes, run_thread, thread);
    if (error != 0) {
        thread->state = unused;
        return error;
    }
    thread->handle = *handle;
    if (self == NULL)
        settle();
    return 0;
}

EXPORTED int pthread_tryjoin_np(pthread_t handle, void **result) {
    if (self == NULL)
        settle();
    for (struct Thread *thread = threads; thread < threads + most_threads; thread++) {
        if (thread->state == done && pthread_equal(thread->handle, handle)) {
            thread->state = unused;
            return pthread_join(handle, result);
        }
    }
    return EBUSY;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
