// Small files of /proc. Any may be missing, hidden or denied, which is no failure: the caller then
// knows less. Ask may_read_files first.
#pragma once

#include "os/files.hpp"

namespace latmet::os {

using ProcPath = format::ShortString<63>;

// The file `name` of a thread of this process; 0 is the calling one.
struct ThreadFile {
    uint32_t thread;
    Text name;
};

// Gives a descriptor, or a negative errno.
int open_proc(ThreadFile file);

// Its start, without the last line end. Empty if it cannot be read.
Text read_proc(ThreadFile file, Slice<char> buffer);
Text read_proc(const char *path, Slice<char> buffer);

// What one of its links points to. It needs is_unfiltered.
Text read_proc_link(ThreadFile link, Slice<char> buffer);

// The number after `key`, such as "Seccomp:", in the thread's `status`.
bool read_status(uint32_t thread, Text key, uint64_t &number);

// This process's memory, read in a way that cannot fault. It needs may_seek.
class OwnMemory {
public:
    // If it is not `wanted`, nothing can be read. /proc/self would not do: it loses its memory when
    // `main` calls pthread_exit.
    explicit OwnMemory(bool wanted) : file_(wanted ? open_proc({0, "mem"}) : -EACCES) {}

    // Gives the number of bytes that could be read.
    size_t read(uint64_t address, void *to, size_t size) const;

private:
    File file_;
};

// Words between spaces or tabs.
class Fields {
public:
    explicit Fields(Text text) : rest_(text) {}

    // Empty at the end.
    Text next();
    // Decimal, perhaps negative, or hexadecimal after 0x.
    bool next_number(uint64_t &number);
    Fields &skip(int count);

private:
    Text rest_;
};

} // namespace latmet::os
