// Takes the stacks of this process's threads. docs/stacks.md has the method.
//
// A Round, declared below, copies the stacks of some threads. A thread of latmet's own, the
// unwinder, then turns the copies into names.
#pragma once

#include "os/guards.hpp"
#include "stacks/stack.hpp"

namespace latmet::stacks {

enum class Mode : uint8_t { off, on, all };

// `mode` is the highest `stack` of any rule. `listed` is the highest that LATMET or
// latmet_configure gave, whose system calls a seccomp filter must therefore allow.
// The first call that is not `off` loads libdw, and so may wait for the host's malloc or dlopen.
// Hold no lock, and do not call it on the thread that finds stuck calls.
void enable(Mode mode, Mode listed);

// The unwinder is called "latmet-stack". Starting a thread calls malloc, so the unwinder starts
// with the monitor, before the host can be stuck there. Call this after `enable`, and again after
// each change of settings. Without an unwinder, a Round gives no stacks.
void start_unwinder();
// When the monitor stops, and at exit. An unwinder that has not ended by the deadline is abandoned.
void stop_unwinder(uint64_t deadline_ns);
// The number of unwinder threads, 0 or 1. os::host_threads_have_ended needs it to tell latmet's
// threads from the host's.
uint32_t unwinder_count();
// The CPU time that the unwinder has used, or 0 if there is none.
uint64_t unwinder_cpu_ns();

void after_fork_in_child();

// With `all`, gives the calling thread the alternate signal stack without which it is never
// sampled. Returns false if `enable` has yet to apply `all`.
bool prepare_thread();

// For one line: log::post_trouble(what, {}, why).
struct Trouble {
    Text what;
    Text why;
};

// Gives each trouble once in a process. Ask until it gives false, after `enable` and after a Round.
bool take_trouble(Trouble &trouble);

// One observation of some threads: request them all, the culprit first, and then ask for each
// stack. Any thread may make one. While one exists, another gives no stacks.
class Round : os::Guard {
public:
    // Nothing waits past the deadline, a time of the monotonic clock.
    explicit Round(uint64_t deadline_ns);
    ~Round();

    // `timer_sp` is the stack pointer of one of the thread's open timers, or 0. A running thread
    // is sampled only if `mode` is `all`. A thread that has not run since its last stack costs one
    // reading of its CPU clock.
    void request(uint32_t thread, uintptr_t timer_sp, Mode mode);

    // Empty if there is none by the deadline. A blocked thread's stack that comes later is kept for
    // the next Round. A running thread's stack dates from some time between `request` and this
    // call, so check afterwards that its timed call is still open.
    Stack stack_of(uint32_t thread);

private:
    uint64_t deadline_ns_;
    bool is_open_ = false;
};

} // namespace latmet::stacks
