/* A master with three workers that take one lock. The first keeps it, and the others queue.
 *
 *   prefork-daemon mutex|flock|fcntl
 *
 * It prints the pid of the worker that has the lock. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <latmet/latmet.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void take(const char *kind, pthread_mutex_t *mutex) {
    LATMET_SCOPE("lock");
    const int file = open("lock", O_RDWR | O_CREAT, 0600);
    if (strcmp(kind, "mutex") == 0)
        pthread_mutex_lock(mutex);
    else if (strcmp(kind, "flock") == 0)
        flock(file, LOCK_EX);
    else
        fcntl(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
}

/* These two scopes never end, and an optimised build must still nest them. */
static void work(const char *kind, pthread_mutex_t *mutex) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    LATMET_SCOPE("request");
    take(kind, mutex);
    LATMET_SCOPE("save");
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    for (;;)
        pause();
}

int main(int argc, char **argv) {
    pthread_mutex_t *mutex = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || mutex == MAP_FAILED)
        return 2;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0)
            work(argv[1], mutex);
    }
    for (;;)
        pause();
}
