/* The daemon that wrote published/, linked with release 0.2.0. See README.md. */
#include <latmet/latmet.h>

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const uint64_t ms = 1000000;
static pthread_mutex_t stock = PTHREAD_MUTEX_INITIALIZER;

/* Ten queries that took `ns` each, a failed one that took 50 ms, and three items sold. */
static void serve(uint64_t ns) {
    for (int i = 0; i < 10; i++)
        LATMET_RECORD("query", ns);
    latmet_record_failed(LATMET_SITE("query"), 50 * ms);
    LATMET_COUNT("sold", 3);
}

/* A slow call with a label and a step. */
static void check_out(const char *label) {
    LATMET_SCOPE_LIMIT("checkout", ms);
    latmet_scope_label(label);
    LATMET_SCOPE("pay");
    usleep(5000);
}

static void *wait_for_stock(void *unused) {
    LATMET_SCOPE("order");
    LATMET_LOCK("stock", &stock);
    return unused;
}

/* The worker is killed while one thread holds a lock and another waits for it. */
static void hang_and_crash(void) {
    pthread_t waiter;
    LATMET_SCOPE("restock");
    latmet_scope_label("aisle 7");
    pthread_mutex_lock(&stock);
    pthread_create(&waiter, NULL, wait_for_stock, NULL);
    usleep(1500000);
    raise(SIGKILL);
}

/* A service makes a history point in each 10 s of the wall clock. */
static void wait_for_next_interval(void) {
    sleep((unsigned)(11 - time(NULL) % 10));
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "once") == 0) {
        serve(100 * ms);
        return 0;
    }
    /* Worker N's queries take N ms. Workers 1 to 9, 10 to 12 and 13 to 15 each have an interval. */
    for (uint64_t worker = 1; worker <= 15; worker++) {
        if (worker == 1 || worker == 10 || worker == 13)
            wait_for_next_interval();
        if (fork() == 0) {
            serve(worker * ms);
            if (worker == 2 || worker == 14)
                check_out(worker == 2 ? "cart \"α\"" : "cart β");
            if (worker == 15)
                hang_and_crash();
            return 0;
        }
        wait(NULL);
    }
    return 0;
}
