// Reads small files in /proc. Any of them may be missing, hidden or denied. That does not count as
// a failure: the caller just knows less. Check may_read_files before calling these.
#pragma once

#include "os/files.hpp"

namespace latmet::os {

using ProcPath = format::ShortString<63>;

// The file /proc/self/task/THREAD/NAME. Thread 0 is the calling thread.
struct ThreadFile {
    uint32_t thread;
    Text name;
};

int open_proc(ThreadFile file);
int open_proc(const char *path);
// Opens /proc/THREAD/NAME, for a thread of any process.
int open_proc_of_other(ThreadFile file);

// Returns as much of the file as fits, without a final newline, or nothing if it cannot be read.
Text read_proc(ThreadFile file, Slice<char> buffer);
Text read_proc(const char *path, Slice<char> buffer);

// Returns the target of a link. Check is_unfiltered first.
Text read_proc_link(ThreadFile link, Slice<char> buffer);

// Reads the number after `key`, such as "Seccomp:", in the thread's `status` file.
bool read_status(uint32_t thread, Text key, uint64_t &number);

// Reads a file of any length line by line. A long line is cut short.
class ProcLines {
public:
    // Takes over a descriptor, or the negative errno of a failure to open one.
    explicit ProcLines(int descriptor) : file_(descriptor) {}

    // Returns false after the last line. `line` lasts until the next call.
    bool next(Text &line);
    // Reads on to the line that starts with `key`, and reads the number after that.
    bool find_number(Text key, uint64_t &number);

private:
    File file_;
    Text rest_;
    format::ShortString<127> line_;
    char buffer_[960] = {};
};

// Reads this process's memory through /proc, so a bad address cannot fault. Check may_seek first.
class OwnMemory {
public:
    // Unless `wanted`, nothing is opened and every read fails. This uses /proc/thread-self, because
    // /proc/self/mem stops working once `main` has called pthread_exit.
    explicit OwnMemory(bool wanted) : file_(wanted ? open_proc({0, "mem"}) : -EACCES) {}

    // Returns the number of bytes that could be read.
    size_t read(uint64_t address, void *to, size_t size) const;

private:
    File file_;
};

// Splits text at tabs, and at spaces or another separator.
class Fields {
public:
    explicit Fields(Text text, char separator = ' ') : rest_(text), separator_(separator) {}

    // Returns empty text after the last field.
    Text next();
    // Reads a decimal number, which may be negative, or a hexadecimal one that starts with 0x.
    bool next_number(uint64_t &number);
    // Reads a hexadecimal number that has no 0x.
    bool next_hexadecimal(uint64_t &number);
    Fields &skip(int count);

private:
    bool is_separator(char byte) const { return byte == separator_ || byte == '\t'; }

    Text rest_;
    char separator_;
};

} // namespace latmet::os
