/* troubled-daemon TROUBLE
 * It is healthy until the file ./go appears, and then:
 *   workers    workers that each live half a second make 1,200 calls, the last 30 slow
 *   rare       a row makes its first call, a slow one
 *   traced     200 traced requests have slow queries, of which the ninth is the worst
 *   deadlock   four threads wait for each other
 *   poll       a call stays open in the row `poll`
 *   tick       the loop that calls latmet_tick hangs
 *   exit       it ends */
#include <latmet/latmet.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { threads = 4, quick_ns = 2000000 };
static const uint64_t slow_ns = 2000000000;

static pthread_mutex_t mutexes[threads];
static pthread_barrier_t all_hold_one;

static void *take_two(void *first) {
    LATMET_SCOPE("transfer");
    pthread_mutex_lock(first);
    pthread_barrier_wait(&all_hold_one);
    pthread_mutex_lock(&mutexes[((pthread_mutex_t *)first - mutexes + 1) % threads]);
    return NULL;
}

static void deadlock(void) {
    pthread_barrier_init(&all_hold_one, NULL, threads);
    for (int i = 0; i < threads; i++) {
        pthread_t thread;
        pthread_mutex_init(&mutexes[i], NULL);
        pthread_create(&thread, NULL, take_two, &mutexes[i]);
    }
}

/* Four at a time. */
static void run_workers(void) {
    for (int worker = 0; worker < 12; worker++) {
        if (worker >= 4)
            wait(NULL);
        if (fork() != 0)
            continue;
        usleep(500000);
        for (int call = 0; call < 100; call++)
            LATMET_RECORD("request", worker == 11 && call >= 70 ? slow_ns : quick_ns);
        exit(0);
    }
}

static void serve_traced_requests(void) {
    for (int request = 0; request < 200; request++) {
        char id[33];
        snprintf(id, sizeof id, "%032d", request + 1);
        LATMET_SCOPE("request");
        latmet_scope_trace(id);
        LATMET_RECORD("query", request == 8 ? 3 * slow_ns : slow_ns);
        if (request == 0)
            LATMET_RECORD("backup", 100 * slow_ns);
    }
}

int main(int argc, char **argv) {
    const char *trouble = argc > 1 ? argv[1] : "";
    const int ticks = strcmp(trouble, "tick") == 0;
    /* Their master times nothing. */
    if (strcmp(trouble, "workers") != 0)
        LATMET_RECORD("start", quick_ns);
    do {
        if (ticks)
            latmet_tick();
        usleep(20000);
    } while (access("go", F_OK) != 0);

    if (strcmp(trouble, "exit") == 0)
        return 0;
    if (strcmp(trouble, "workers") == 0)
        run_workers();
    if (strcmp(trouble, "rare") == 0)
        LATMET_RECORD("backup", slow_ns);
    if (strcmp(trouble, "traced") == 0)
        serve_traced_requests();
    if (strcmp(trouble, "deadlock") == 0)
        deadlock();
    if (strcmp(trouble, "poll") == 0)
        LATMET_BEGIN("poll");
    for (;;)
        pause();
}
