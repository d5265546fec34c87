/* A small daemon that is short of memory. Its settings come from LATMET.
 *
 *   small-daemon timers   prints how many KiB ten timers map
 *   small-daemon LIMIT    locks its memory as an ordinary user, under a limit of LIMIT KiB, and
 *                         hangs in a call. +LIMIT is that much more than it has mapped.
 */
#include <latmet/latmet.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { nobody = 65534, heap_size = 1 << 20 };

static unsigned long mapped_kib(void) {
    char pages[64];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(pages, sizeof pages, file) || fclose(file) != 0)
        exit(1);
    return strtoul(pages, NULL, 10) * (unsigned long)getpagesize() / 1024;
}

/* Each timer has calls from 1 us to 2 s, so some are slow. */
static void use_timers(int count) {
    for (int timer = 0; timer < count; timer++) {
        char name[32];
        snprintf(name, sizeof name, "timer_%d", timer);
        for (uint64_t ns = 1000; ns < 2000000000; ns += ns / 8)
            LATMET_RECORD(name, ns);
        LATMET_SCOPE(name);
        latmet_scope_label("label");
    }
}

static void lock_memory(const char *limit) {
    const rlim_t kib = strtoul(limit, NULL, 10) + (limit[0] == '+' ? mapped_kib() : 0);
    const struct rlimit bytes = {kib * 1024, kib * 1024};
    if (setrlimit(RLIMIT_MEMLOCK, &bytes) != 0)
        exit(1);
    if ((geteuid() == 0 && setuid(nobody) != 0) || mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        exit(1);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    const unsigned long before_kib = mapped_kib();
    if (strcmp(argv[1], "timers") == 0) {
        use_timers(10);
        usleep(2000);
        latmet_tick();
        printf("%lu\n", mapped_kib() - before_kib);
        return 0;
    }
    static void *volatile heap;
    heap = malloc(heap_size);
    if (!heap)
        return 1;
    lock_memory(argv[1]);
    use_timers(20);
    latmet_tick();
    LATMET_SCOPE("hang");
    pause();
    return 0;
}
