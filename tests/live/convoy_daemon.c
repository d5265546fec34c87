/* Thirty threads serve "rpc" under one lock, until it is killed.
 * SIGUSR1: a thread takes the lock in "holder" and waits on a pipe, so they pile up behind it.
 * SIGUSR2: the pipe gets its byte, and they go on.
 * SIGHUP: two threads take two locks in opposite orders. */
#include <latmet/latmet.h>

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pair[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;
static int peer[2];

static void serve_one(void) {
    LATMET_SCOPE("rpc");
    {
        LATMET_SCOPE("lock_wait");
        pthread_mutex_lock(&table);
    }
    pthread_mutex_unlock(&table);
}

static void *serve(void *unused) {
    for (;; usleep(100000))
        serve_one();
    return unused;
}

static void *hold(void *unused) {
    LATMET_SCOPE("holder");
    latmet_scope_label("nightly");
    pthread_mutex_lock(&table);
    char byte = 0;
    if (read(peer[0], &byte, 1) != 1)
        abort();
    pthread_mutex_unlock(&table);
    LATMET_RECORD("commit", 2000000);
    return unused;
}

static void *transfer(void *first) {
    LATMET_SCOPE("transfer");
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(first == &pair[0] ? &pair[1] : &pair[0]);
    return NULL;
}

static void start(void *(*work)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument) != 0)
        abort();
}

int main(void) {
    sigset_t signals;
    sigemptyset(&signals);
    const int numbers[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&signals, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    pthread_barrier_init(&both_hold_one, NULL, 2);
    if (pipe(peer) != 0)
        abort();
    for (int i = 0; i < 30; i++)
        start(serve, NULL);
    for (int number = 0; sigwait(&signals, &number) == 0 && number != SIGTERM;) {
        if (number == SIGUSR1)
            start(hold, NULL);
        if (number == SIGUSR2 && write(peer[1], "", 1) != 1)
            abort();
        for (int i = 0; number == SIGHUP && i < 2; i++)
            start(transfer, &pair[i]);
    }
    return 0;
}
