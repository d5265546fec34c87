// What the kernel reports about a thread of this process: its name, state and CPU time. Thread 0 is
// the calling thread. Check may_read_files before calling any of these but read_cpu_time.
#pragma once

#include "format/utf8.hpp"

namespace latmet::os {

// A fixed-size copy of untrusted text, made valid UTF-8. Text that does not fit ends in "...".
template <size_t Capacity>
class KeptText {
public:
    void set(Text text) {
        size_ = static_cast<uint8_t>(format::clean_marking_cut(text, {bytes_, Capacity}).size);
    }

    Text text() const { return {bytes_, size_}; }

private:
    static_assert(Capacity <= UINT8_MAX);

    uint8_t size_ = 0;
    char bytes_[Capacity] = {};
};

// The kernel keeps 15 bytes of a name, and each may become the three bytes of U+FFFD.
using ThreadName = KeptText<45>;

struct ThreadStat {
    uint32_t id = 0; // as /proc numbers it
    ThreadName name;
    char state = 0;
    uint64_t major_faults = 0;
    int nice = 0;
    int policy = 0;
    uint32_t threads = 0; // in the process; a main thread that has exited still counts
};

bool read_stat(uint32_t thread, ThreadStat &stat);
bool read_stat_of_main_thread(ThreadStat &stat);

ThreadName read_thread_name(uint32_t thread);
// The same for a thread of another process.
ThreadName read_name_of_other(uint32_t thread);

// The total time that the thread has spent waiting for a CPU, not counting a wait still under way.
bool read_runqueue_time(uint32_t thread, uint64_t &ns);

// Returns false if this process has no such thread. It needs neither /proc nor any privilege.
bool read_cpu_time(uint32_t thread, uint64_t &ns);

inline bool is_own_thread(uint32_t thread) {
    uint64_t ns = 0;
    return thread != 0 && read_cpu_time(thread, ns);
}

} // namespace latmet::os
