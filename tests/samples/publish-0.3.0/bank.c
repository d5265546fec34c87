/* The daemon that wrote published/, linked with release 0.3.0. See README.md. */
#include <latmet/latmet.h>

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const uint64_t ms = 1000000;
static pthread_mutex_t accounts[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void *transfer(void *from) {
    LATMET_SCOPE("transfer");
    pthread_mutex_lock(from);
    usleep(100000);
    pthread_mutex_lock(from == &accounts[0] ? &accounts[1] : &accounts[0]);
    return NULL;
}

static void audit(void) {
    LATMET_SCOPE_LIMIT("audit", 100 * ms);
    latmet_scope_label("ledger 4");
    sleep(2);
}

/* A service makes a history point in each 10 s of the wall clock. */
static void wait_for_next_interval(void) {
    sleep((unsigned)(11 - time(NULL) % 10));
}

int main(int argc, char **argv) {
    LATMET_RECORD("query", ms);
    wait_for_next_interval();
    if (argc > 1 && strcmp(argv[1], "again") == 0)
        return 0;
    audit();
    wait_for_next_interval();
    pthread_t thread;
    pthread_create(&thread, NULL, transfer, &accounts[0]);
    pthread_create(&thread, NULL, transfer, &accounts[1]);
    sleep(3);
    return raise(SIGKILL);
}
