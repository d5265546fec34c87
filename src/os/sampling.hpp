// Has a running thread copy its own stack, in the handler of a signal from a timer on its CPU
// clock. The kernel raises such a signal only as the thread returns to its own code, so no sleep
// or wait ends early.
#pragma once

#include "os/lock.hpp"
#include "os/stack_copy.hpp"

namespace latmet::os {

// An older kernel raises the signal in the timer interrupt, which may be inside a system call.
bool kernel_defers_cpu_timers();

constexpr size_t max_samples = 8;
// A sample's number is below max_samples. Only one thread at a time may call these functions.
using SampleNumber = size_t;

enum class SampleStart { started, no_signal_stack, no_signal, filtered, no_timer };

struct SampleRequest {
    uint32_t thread = 0;
    StackCopy *copy = nullptr;
    Event *copied = nullptr;      // signalled by the handler
    bool may_have_filter = false; // whether a seccomp filter is sure to allow the handler's calls
};

// Installs the handler if need be, for SIGURG or else SIGWINCH.
SampleStart start_sample(SampleNumber number, const SampleRequest &request);

enum class SampleEnd {
    copied,
    missed,
    busy // the handler is writing the copy, so ask again later
};

bool has_sample_arrived(SampleNumber number);
// Deletes the timer. The number and the copy are free again, unless this returns `busy`.
SampleEnd end_sample(SampleNumber number);

// Puts back the default action of each signal that still has latmet's handler. That discards a
// pending signal, and one from elsewhere can no longer interrupt the host.
void remove_sample_handlers();

// In a fork child, which inherits the handler but no timer.
void forget_samples();

} // namespace latmet::os
