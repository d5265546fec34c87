// Finds out what another thread is waiting for, from /proc. It sends no signal and stops nothing.
#pragma once

#include "os/pthread_locks.hpp"
#include "os/thread_facts.hpp"

namespace latmet::os {

// Whatever is not known is empty or 0.
struct Wait {
    ThreadName thread_name;
    KeptText<47> function; // the kernel function that the thread sleeps in (wchan)
    KeptText<23> syscall;
    KeptText<159> file;
    Text state;

    FutexWait futex;
    bool has_timeout = false; // of the futex
};

// Holds a descriptor open, so make one for each round of observations and do not keep it.
class Observer {
public:
    Observer();

    // Reads the thread's wait, and its CPU time at that instant. Returns false if there is no such
    // thread.
    bool look_at(uint32_t thread, Wait &wait, uint64_t &cpu_ns) const;

    uint32_t holder_behind(const FutexWait &wait, HostLock &lock) const {
        return wait.address != 0 ? os::holder_behind(wait, memory_, lock) : 0;
    }

private:
    Wait read_wait(uint32_t thread) const;
    void read_system_call(uint32_t thread, Wait &wait) const;

    bool sees_threads_;
    bool sees_system_calls_;
    OwnMemory memory_;
};

} // namespace latmet::os
