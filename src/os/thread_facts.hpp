// What the kernel tells of a thread of this process. Thread 0 is the calling one. All but
// read_cpu_time need may_read_files.
#pragma once

#include "format/utf8.hpp"

namespace latmet::os {

// A copy of text from outside, as valid UTF-8. One that is cut ends in "...".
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

// 15 bytes, each of which may become U+FFFD.
using ThreadName = KeptText<45>;

struct ThreadStat {
    uint32_t id = 0; // as /proc numbers it
    ThreadName name;
    char state = 0;
    int nice = 0;
    int policy = 0;
    uint32_t threads = 0; // in the process, with a main thread that has exited
};

bool read_stat(uint32_t thread, ThreadStat &stat);
bool read_stat_of_main_thread(ThreadStat &stat);

ThreadName read_own_name();

// How long it has been ready to run with no CPU. A wait that is under way is not in it yet.
bool read_runqueue_time(uint32_t thread, uint64_t &ns);

// Gives false if there is no such thread in this process. It needs no /proc and no privilege.
bool read_cpu_time(uint32_t thread, uint64_t &ns);

inline bool is_own_thread(uint32_t thread) {
    uint64_t ns = 0;
    return thread != 0 && read_cpu_time(thread, ns);
}

} // namespace latmet::os
