// Finds out what another thread is waiting for, from /proc. It sends no signal and stops nothing.
#pragma once

#include "os/pthread_locks.hpp"
#include "os/thread_facts.hpp"
#include "stats/snapshot.hpp"

namespace latmet::os {

// Whatever is not known is empty or 0. An Observer fills in the thread's name and state, `wait`,
// `syscall` and `file`. The rest of this struct leads to the holder and the peer.
struct Wait : stats::Wait {
    FutexWait futex;
    bool has_timeout = false;     // of the futex
    bool has_peer_answer = false; // `peer` is known, or is known to be empty
    int descriptor = -1; // the only one that the thread waits on, unless it is known to be a file
    int locked_descriptor = -1; // if the thread may be waiting for a lock on that file

    bool is_running() const { return state == "running"; }
};

// Holds a descriptor open, so make one for each round of observations and do not keep it.
class Observer {
public:
    // The text in each Wait comes from `allocator`.
    explicit Observer(Allocator allocator);

    // Reads the thread's wait, and its CPU time at that instant. Returns false if there is no such
    // thread.
    bool observe(uint32_t thread, Wait &wait, uint64_t &cpu_ns) const;

    LockState lock_behind(const FutexWait &wait, HostLock &lock) const {
        return wait.address != 0 ? os::lock_behind(wait, memory_, lock) : LockState();
    }

    // Whether /proc can be read, and numbers the threads as this process does.
    bool sees_threads() const { return sees_threads_; }

    // Whether the kernel hides system calls and memory from the process itself, as after setuid.
    bool is_denied() const;

private:
    Text keep(Text text, size_t most) const;
    Wait read_wait(uint32_t thread) const;
    void read_system_call(uint32_t thread, Wait &wait) const;
    void read_descriptor(uint32_t thread, int descriptor, Wait &wait) const;

    Allocator allocator_;
    bool sees_threads_;
    bool sees_system_calls_;
    OwnMemory memory_;
};

} // namespace latmet::os
