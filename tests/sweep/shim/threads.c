// The library's threads, on the sweep's clocks. Only one thread of a process runs at a time. When
// the host's thread waits or lets time pass, it gives a turn to each of the library's that can go
// on, and a turn lasts until that thread waits again. So a run with the monitor takes no real time,
// and goes the same way however busy the machine is.
#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

// A wait ends when the word changes, or at the deadline.
struct Wait {
    const uint32_t *word;
    uint32_t expected;
    uint64_t deadline_ns;
};

struct Thread {
    enum { unused, alive, done } state;
    struct Wait wait;
    sem_t turn_begins;
    sem_t turn_ends;
    pthread_t handle;
    void *(*run)(void *arg);
    void *arg;
};

enum { most_threads = 16 };
static struct Thread threads[most_threads];
static __thread struct Thread *self; // null in a thread of the host's
// The time as this process's threads know it. Time that passes for another process does not wake
// them.
static uint64_t known_ns;
static const uint32_t never_changes;

void forget_threads(void) {
    memset(threads, 0, sizeof threads);
}

int is_library_thread(void) {
    return self != NULL;
}

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static int has_changed(const struct Wait *wait) {
    return __atomic_load_n(wait->word, __ATOMIC_SEQ_CST) != wait->expected;
}

// Returns turns until no thread can go on. Returns the earliest of their deadlines.
static uint64_t give_turns(void) {
    uint64_t earliest_ns = UINT64_MAX;
    for (struct Thread *thread = threads; thread < threads + most_threads;) {
        if (thread->state != alive) {
            thread++;
        } else if (has_changed(&thread->wait) || known_ns >= thread->wait.deadline_ns) {
            sem_post(&thread->turn_begins);
            await(&thread->turn_ends);
            earliest_ns = UINT64_MAX;
            thread = threads;
        } else {
            if (thread->wait.deadline_ns < earliest_ns)
                earliest_ns = thread->wait.deadline_ns;
            thread++;
        }
    }
    return earliest_ns;
}

static void move_time_to(uint64_t ns) {
    if (ns > world->elapsed_ns)
        world->elapsed_ns = ns;
    known_ns = world->elapsed_ns;
}

static void wait_for(const struct Wait *wait) {
    if (self != NULL) {
        self->wait = *wait;
        sem_post(&self->turn_ends);
        await(&self->turn_begins);
        return;
    }
    for (;;) {
        const uint64_t earliest_ns = give_turns();
        if (has_changed(wait) || world->elapsed_ns >= wait->deadline_ns)
            return;
        if (earliest_ns == UINT64_MAX && wait->deadline_ns == UINT64_MAX)
            abort(); // nothing could end this wait
        move_time_to(earliest_ns < wait->deadline_ns ? earliest_ns : wait->deadline_ns);
    }
}

long wait_on_futex(const uint32_t *word, uint32_t expected, const long *timeout) {
    struct Wait wait = {word, expected, UINT64_MAX};
    if (timeout != NULL)
        wait.deadline_ns =
            world->elapsed_ns + (uint64_t)timeout[0] * sweep_second + (uint64_t)timeout[1];
    wait_for(&wait);
    errno = ETIMEDOUT;
    return has_changed(&wait) ? 0 : -1;
}

EXPORTED void sweep_sleep(uint64_t ns) {
    wait_for(&(struct Wait){&never_changes, 0, world->elapsed_ns + ns});
}

static void *run_thread(void *thread) {
    self = thread;
    await(&self->turn_begins);
    void *result = self->run(self->arg);
    self->state = done;
    sem_post(&self->turn_ends);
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
    *thread = (struct Thread){.wait = {&never_changes, 0, 0}, .run = run, .arg = arg};
    sem_init(&thread->turn_begins, 0, 0);
    sem_init(&thread->turn_ends, 0, 0);
    const int error = create(handle, attributes, run_thread, thread);
    if (error == 0) {
        thread->handle = *handle;
        thread->state = alive;
    }
    return error;
}

EXPORTED int pthread_tryjoin_np(pthread_t handle, void **result) {
    if (self == NULL)
        give_turns();
    for (struct Thread *thread = threads; thread < threads + most_threads; thread++) {
        if (thread->state == done && pthread_equal(thread->handle, handle)) {
            thread->state = unused;
            return pthread_join(handle, result);
        }
    }
    return EBUSY;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
