// A thread's registers and the top of its stack, and how to get them from a blocked thread without
// disturbing it.
#pragma once

#include "stats/basics.hpp"

#include <ucontext.h>

namespace latmet::os {

enum class Machine { x86_64, aarch64, other };

#if defined(__x86_64__) && defined(__LP64__)
constexpr Machine machine = Machine::x86_64;
#elif defined(__AARCH64EL__) && defined(__LP64__)
constexpr Machine machine = Machine::aarch64;
#else
constexpr Machine machine = Machine::other;
#endif

// The registers that lead to a function's caller. One that is not known is 0.
struct Registers {
    uint64_t pc = 0;
    uint64_t sp = 0;
    uint64_t fp = 0;
    uint64_t lr = 0;         // AArch64's return address
    bool is_running = false; // otherwise the thread is in a system call
};

// Of the code that a signal interrupted.
Registers registers_in(const ucontext_t &context);

struct StackCopy {
    Registers registers;
    uint64_t start = 0; // the address of bytes[0]
    size_t size = 0;
    // Room for a function with a buffer of 64 KiB, and its callers.
    unsigned char bytes[size_t{96} * 1024];

    // Copies the stack that `registers` points to. A signal handler may call it.
    void fill();
    // Returns false if the address is outside the copy.
    bool read_word(uint64_t address, uint64_t &word) const;
};

// Whether /proc tells where this process's blocked threads are.
enum class ThreadView { clear, denied, missing };
ThreadView check_thread_view();

// It needs ThreadView::clear. Returns false if the thread is running or ready to run. The copy is
// whole only if the thread's CPU clock stood still meanwhile.
bool copy_blocked_thread(uint32_t thread, StackCopy &copy);
bool is_blocked(uint32_t thread);

} // namespace latmet::os
