// The shim is preloaded into the hosts and the command. It stands between them and libc, and knows
// nothing of latmet's code.
#pragma once

#include "../world.h"

#include <stddef.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

extern struct sweep_world *world;

// libc's own syscall().
extern long (*real_syscall)(long number, ...);
void *next_symbol(const char *name);

// Stops this process, so that the sweep can run other steps meanwhile. Returns 0.
int stop_in_mid_order(void);

// clocks.c
struct timespec wall_time(void);
// Puts the start time in a line of /proc/PID/stat on the sweep's clock, and gives the new size.
long correct_start_time(char *text, size_t size, size_t room);

// threads.c
void forget_threads(void);
int is_library_thread(void);
long wait_on_futex(const uint32_t *word, uint32_t expected, const long *timeout);
