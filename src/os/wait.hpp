// What another thread is waiting for, found with no signal and without stopping it.
#pragma once

#include "os/pthread_locks.hpp"
#include "os/thread_facts.hpp"

namespace latmet::os {

// Whatever is not known is empty or 0.
struct Wait {
    ThreadName thread_name;
    KeptText<47> function; // the kernel's
    KeptText<23> syscall;
    KeptText<159> file;
    Text state;

    FutexWait futex;
    bool has_timeout = false; // of the futex
};

// It holds a descriptor, so make one for each round of looks.
class Observer {
public:
    Observer();

    // `cpu_ns` is the thread's CPU time at the look. Gives false if there is no such thread.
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
