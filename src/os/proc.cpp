#include "os/proc.hpp"

#include "format/numbers.hpp"
#include "os/health.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {
namespace {

bool is_missing_or_denied(int error) {
    return error == ENOENT || error == ESRCH || error == EACCES || error == EPERM ||
           error == ENOTDIR;
}

template <class... Arguments>
long call_on_proc(long number, Arguments... arguments) {
    const KeepErrno errno_kept;
    const long result = syscall(number, arguments...);
    if (result < 0 && !is_missing_or_denied(errno))
        health.failures.add_fetch(1);
    return result >= 0 ? result : -errno;
}

const char *path_of(ThreadFile file, ProcPath &path) {
    if (file.thread == 0)
        path << "/proc/thread-self/";
    else
        path << "/proc/self/task/" << format::Whole{file.thread} << '/';
    path << file.name;
    return path.terminated();
}

int open_path(const char *path) {
    constexpr int flags = O_RDONLY | O_CLOEXEC;
    return static_cast<int>(call_on_proc(SYS_openat, AT_FDCWD, path, flags | O_LARGEFILE));
}

Text text_in(Slice<char> buffer, long size) {
    return {buffer.data, size > 0 ? static_cast<size_t>(size) : 0};
}

Text read_piece(const File &file, Slice<char> buffer) {
    if (file.error() != 0)
        return {};
    memset(buffer.data, 0, buffer.size); // for memory checkers
    return text_in(buffer, call_on_proc(SYS_read, file.descriptor(), buffer.data, buffer.size));
}

bool parse_digits(Text digits, unsigned base, uint64_t &number) {
    uint64_t value = 0;
    for (const char digit : digits) {
        if (digit >= '0' && digit <= '9')
            value = value * base + static_cast<uint64_t>(digit - '0');
        else if (base == 16 && digit >= 'a' && digit <= 'f')
            value = value * base + static_cast<uint64_t>(digit - 'a' + 10);
        else
            return false;
    }
    number = value;
    return !digits.empty();
}

} // namespace

int open_proc(ThreadFile file) {
    ProcPath path;
    return open_path(path_of(file, path));
}

int open_proc(const char *path) {
    return open_path(path);
}

int open_proc_of_other(ThreadFile file) {
    ProcPath path;
    path << "/proc/" << format::Whole{file.thread} << '/' << file.name;
    return open_path(path.terminated());
}

Text read_proc(const char *path, Slice<char> buffer) {
    const Text text = read_piece(File(open_path(path)), buffer);
    return text.ends_with("\n") ? text.first(text.size - 1) : text;
}

Text read_proc(ThreadFile file, Slice<char> buffer) {
    ProcPath path;
    return read_proc(path_of(file, path), buffer);
}

Text read_proc_link(ThreadFile link, Slice<char> buffer) {
    ProcPath path;
    memset(buffer.data, 0, buffer.size);
    return text_in(buffer, call_on_proc(SYS_readlinkat, AT_FDCWD, path_of(link, path), buffer.data,
                                        buffer.size));
}

bool read_status(uint32_t thread, Text key, uint64_t &number) {
    return ProcLines(open_proc({thread, "status"})).find_number(key, number);
}

bool ProcLines::next(Text &line) {
    line_.clear();
    for (;;) {
        if (rest_.empty() && (rest_ = read_piece(file_, {buffer_, sizeof buffer_})).empty())
            return false;
        const char byte = rest_[0];
        rest_ = rest_.after(1);
        if (byte == '\n')
            break;
        line_ << byte;
    }
    line = line_.text();
    return true;
}

bool ProcLines::find_number(Text key, uint64_t &number) {
    for (Text line; next(line);) {
        if (line.starts_with(key))
            return Fields(line.after(key.size)).next_number(number);
    }
    return false;
}

size_t OwnMemory::read(uint64_t address, void *to, size_t size) const {
    const KeepErrno errno_kept;
    memset(to, 0, size);
    // latmet(7) does not list pread64, so a seccomp filter may forbid it.
    if (file_.error() != 0 || lseek(file_.descriptor(), static_cast<off_t>(address), SEEK_SET) < 0)
        return 0;
    return static_cast<size_t>(greater(syscall(SYS_read, file_.descriptor(), to, size), 0L));
}

Text Fields::next() {
    while (!rest_.empty() && is_separator(rest_[0]))
        rest_ = rest_.after(1);
    size_t size = 0;
    while (size < rest_.size && !is_separator(rest_[size]))
        size++;
    const Text field = rest_.first(size);
    rest_ = rest_.after(size);
    return field;
}

bool Fields::next_number(uint64_t &number) {
    const Text field = next();
    const bool negative = field.starts_with("-");
    const bool hexadecimal = field.starts_with("0x");
    const Text digits = field.after(hexadecimal ? 2 : static_cast<size_t>(negative));
    if (!parse_digits(digits, hexadecimal ? 16 : 10, number))
        return false;
    number = negative ? 0 - number : number;
    return true;
}

bool Fields::next_hexadecimal(uint64_t &number) {
    return parse_digits(next(), 16, number);
}

Fields &Fields::skip(int count) {
    while (count-- > 0)
        next();
    return *this;
}

} // namespace latmet::os
