// The sweep's clocks, in place of the system's.
#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t first_uptime_ns = UINT64_C(100000000000000);

static struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / sweep_second), (long)(ns % sweep_second)};
}

struct timespec wall_time(void) {
    return timespec_of(sweep_first_second * sweep_second + world->elapsed_ns + world->suspended_ns +
                       (uint64_t)world->wall_step_ns);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int clock_gettime(clockid_t clock, struct timespec *time) {
    const uint64_t awake_ns = first_uptime_ns + sweep_world()->elapsed_ns;
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        *time = wall_time();
    else if (clock == CLOCK_BOOTTIME)
        *time = timespec_of(awake_ns + world->suspended_ns);
    else if (clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID)
        *time = timespec_of(0); // work takes no time
    else if (clock >= 0)
        *time = timespec_of(awake_ns);
    else
        return (int)real_syscall(SYS_clock_gettime, clock, time);
    return 0;
}

// Any process that the sweep does not steer began with the machine.
static uint64_t start_ticks_of(long pid) {
    const uint64_t tick_ns = sweep_second / (uint64_t)sysconf(_SC_CLK_TCK);
    for (int slot = 0; slot < sweep_slots; slot++) {
        if (world->processes[slot].pid == pid)
            return (first_uptime_ns + world->processes[slot].born_ns) / tick_ns;
    }
    return 1;
}

long correct_start_time(char *text, size_t size, size_t room) {
    char *const end = text + size;
    char *field = memrchr(text, ')', size);
    for (int number = 2; field != NULL && number < 22; number++)
        field = memchr(field + 1, ' ', (size_t)(end - field - 1));
    char *rest = field != NULL ? memchr(field + 1, ' ', (size_t)(end - field - 1)) : NULL;
    if (rest == NULL)
        return (long)size;
    char ticks[24];
    const int width = snprintf(ticks, sizeof ticks, " %llu",
                               (unsigned long long)start_ticks_of(strtol(text, NULL, 10)));
    const long new_size = (field - text) + width + (end - rest);
    if ((size_t)new_size > room)
        return (long)size;
    memmove(field + width, rest, (size_t)(end - rest));
    memcpy(field, ticks, (size_t)width);
    return new_size;
}
