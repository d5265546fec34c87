#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "trouble.h"

#include "unix_socket.h"

#include <latmet/latmet.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

struct peer {
    int socket;
    long ms;
};

static void *answer_late(void *arg) {
    const struct peer *peer = arg;
    nanosleep(&(struct timespec){peer->ms / 1000, peer->ms % 1000 * 1000000}, NULL);
    send_line(peer->socket, "");
    return NULL;
}

void ask_peer(long ms) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        die("socketpair");
    struct peer peer = {ends[1], ms};
    pthread_t thread;
    if (pthread_create(&thread, NULL, answer_late, &peer) != 0)
        die("pthread_create");
    {
        LATMET_SCOPE("peer");
        char reply;
        if (read(ends[0], &reply, 1) != 1)
            die("read");
    }
    pthread_join(thread, NULL);
    close(ends[0]);
    close(ends[1]);
}

static long long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void *spin(void *ms) {
    for (const long long start = now_ms(); now_ms() - start <= *(long *)ms;) {
    }
    return NULL;
}

void compress(long ms) {
    LATMET_SCOPE("compress");
    spin(&ms);
}

void compress_on_crowded_cpu(long ms) {
    enum { RIVALS = 3 };
    cpu_set_t usual;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((unsigned)sched_getcpu(), &one);
    if (sched_getaffinity(0, sizeof usual, &usual) != 0 ||
        sched_setaffinity(0, sizeof one, &one) != 0)
        die("affinity");
    pthread_t rivals[RIVALS];
    for (int i = 0; i < RIVALS; i++) {
        if (pthread_create(&rivals[i], NULL, spin, &ms) != 0)
            die("pthread_create");
    }
    compress(ms);
    for (int i = 0; i < RIVALS; i++)
        pthread_join(rivals[i], NULL);
    sched_setaffinity(0, sizeof usual, &usual);
}

/* With this kind of lock, readers cannot starve a writer. musl has only the other kind. */
#ifdef __GLIBC__
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
#else
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
#endif

/* An rwlock does not record who its readers are, so each reader declares its hold. */
void scan_catalog(long ms) {
    LATMET_SCOPE("scan");
    LATMET_RDLOCK("catalog_lock", &catalog);
    latmet_hold_begin(&catalog);
    ask_peer(ms);
    latmet_hold_end(&catalog);
    pthread_rwlock_unlock(&catalog);
}

void reload_catalog(void) {
    LATMET_SCOPE("reload");
    LATMET_WRLOCK("catalog_lock", &catalog);
    pthread_rwlock_unlock(&catalog);
}

/* A job changes threads, so a span times it. A pipe serves as the pool's queue. */
struct job {
    latmet_span span;
    long ms;
};

static int job_queue[2];

static struct job wait_for_job(void) {
    LATMET_SCOPE("wait_for_job");
    struct job job;
    if (read(job_queue[0], &job, sizeof job) != sizeof job)
        die("read");
    return job;
}

static void *run_jobs(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "pool");
    for (;;) {
        struct job job = wait_for_job();
        LATMET_STAGE(&job.span, "run");
        ask_peer(job.ms);
        latmet_end(&job.span);
    }
    return NULL;
}

static void start_pool(void) {
    enum { POOL_THREADS = 2 };
    latmet_configure("wait_for_job:idle=on");
    if (pipe(job_queue) != 0)
        die("pipe");
    for (int i = 0; i < POOL_THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_jobs, NULL) != 0)
            die("pthread_create");
        pthread_detach(thread);
    }
}

void submit_job(long ms) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_uint jobs;
    pthread_once(&once, start_pool);
    char label[32];
    snprintf(label, sizeof label, "job %u", ++jobs);
    struct job job = {LATMET_BEGIN("job"), ms};
    latmet_span_label(&job.span, label);
    LATMET_STAGE(&job.span, "queue");
    if (write(job_queue[1], &job, sizeof job) != sizeof job)
        die("write");
}

void transfer(void) {
    static pthread_mutex_t accounts[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    static atomic_uint callers;
    static atomic_uint holders;
    LATMET_SCOPE("transfer");
    const unsigned first = callers++ % 2;
    LATMET_LOCK("from_account", &accounts[first]);
    for (holders++; holders < 2;)
        usleep(1000);
    LATMET_LOCK("to_account", &accounts[1 - first]);
}
