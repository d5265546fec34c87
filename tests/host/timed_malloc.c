/* A program that times every allocation, libc's own too, while threads come and go. */
#include <latmet/latmet.h>

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *memory);
/* NOLINTEND(bugprone-reserved-identifier) */

void *malloc(size_t size) {
    LATMET_SCOPE(__func__);
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    LATMET_SCOPE(__func__);
    return __libc_calloc(count, size);
}

void free(void *memory) {
    LATMET_SCOPE(__func__);
    __libc_free(memory);
}

static void *allocate(void *unused) {
    void *volatile memory = malloc(100);
    free(memory);
    return unused;
}

int main(void) {
    int status = 1;
    for (int i = 0; i < 1000; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, allocate, NULL) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
    }
    if (fork() == 0) {
        allocate(NULL);
        return 0;
    }
    wait(&status);
    return status != 0;
}
