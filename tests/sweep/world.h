// The memory that the sweep shares with every process that it runs. A mapping needs no descriptor,
// path or permission, so it still works whatever a process does to itself.
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum { sweep_slots = 32, sweep_order_size = 512 };

// A host exits so if the machine refuses what it was ordered to do, or if its own files were
// touched.
enum { sweep_status_of_refusal = 77, sweep_status_of_harm = 78 };

// What the shim does at the chosen call.
enum sweep_action {
    sweep_nothing,
    sweep_fail,    // with the fault's error
    sweep_shorten, // it transfers less than was asked
    sweep_precede, // another process has just made the same file
    sweep_stop,    // before the call, so that the sweep can act meanwhile
    sweep_delay,   // for 5 s, while the process's other threads go on
    sweep_kill,
    sweep_fill,  // this write and all later ones fail with ENOSPC
    sweep_break, // this call and all later ones fail with EIO, except in /proc
};

struct sweep_fault {
    char kind[16]; // of call, such as "rename"
    int countdown; // of such calls
    enum sweep_action action;
    int error;
    int has_struck;
    char path[512]; // of the file in that call
};

struct sweep_process {
    pid_t pid;
    uint64_t born_ns;
    uint64_t calls;
    uint64_t calls_at_last_tick;
    char order[sweep_order_size];
    int status; // from waitpid
};

struct sweep_world {
    // No clock moves unless the sweep moves it, or all of a process's threads are waiting.
    uint64_t elapsed_ns;
    uint64_t suspended_ns;
    int64_t wall_step_ns;
    uint64_t random;

    struct sweep_fault fault;
    int is_in_mid_order; // the process that has just stopped has not finished its order
    int hangs;           // no file call of a library thread returns, except in /proc
    int next_is_own;     // the next thread is the host's, and not the library's
    int is_tracing;      // each call adds a line to `trace`: KIND, IS_LIBRARY_THREAD, PATH
    unsigned trace_size;
    unsigned log_size;
    struct sweep_process processes[sweep_slots];

    char log[16 * 1024]; // of all hosts
    char trace[64 * 1024];
};

static const uint64_t sweep_second = 1000000000;
// The wall clock's first reading, in seconds. It is a multiple of each spacing of the history.
static const uint64_t sweep_first_second = 1800000000;

#ifndef __cplusplus
// The shim gives these to the host.
struct sweep_world *sweep_world(void);
struct sweep_process *sweep_self(void);
// Stops this process until the sweep has an order for it. Orders to fork and to wait are obeyed
// here.
void sweep_await_order(char order[sweep_order_size]);
// Sleeps on the sweep's clocks. In a thread of the host's, this lets the library's threads run.
void sweep_sleep(uint64_t ns);
#endif
