#include "os/files.hpp"

#include "os/health.hpp"
#include "os/kernel.hpp"
#include "os/time.hpp"
#include "os/user.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {
namespace {

// A write fails once a non-blocking descriptor has accepted nothing for this long.
constexpr uint64_t write_timeout_ns = 5 * second;

// The errors left out are ordinary answers, such as "no such file", and do not count in `health`.
bool is_failure(int error) {
    return error != ENOENT && error != EEXIST && error != EAGAIN && error != EINTR;
}

template <class... Arguments>
long call(long number, Arguments... arguments) {
    const KeepErrno errno_kept;
    for (;;) {
        const long result = syscall(number, arguments...);
        if (result < 0 && is_failure(errno))
            health.failures.add_fetch(1);
        if (result >= 0 || errno != EINTR || number == SYS_close)
            return result >= 0 ? result : -errno;
    }
}

template <class... Arguments>
int call_for_int(long number, Arguments... arguments) {
    return static_cast<int>(call(number, arguments...));
}

// For a call that looks a name up, and so depends on the effective user.
template <class... Arguments>
int call_on_name(long number, Arguments... arguments) {
    const UserHold hold(number == SYS_mkdirat ? GuardedCalls::making_directories
                                              : GuardedCalls::naming_any_file);
    return hold.has_failed() ? -EACCES : call_for_int(number, arguments...);
}

int wait_for_room(int descriptor) {
    pollfd request{descriptor, POLLOUT, 0};
    const uint64_t deadline_ns = monotonic_ns() + write_timeout_ns;
    for (uint64_t now_ns = monotonic_ns(); now_ns < deadline_ns; now_ns = monotonic_ns()) {
        const int ready = poll(&request, 1, static_cast<int>((deadline_ns - now_ns) / millisecond));
        if (ready == 0)
            break;
        if (ready > 0 || errno != EINTR)
            return ready > 0 ? 0 : errno;
    }
    return EAGAIN;
}

uint64_t device_of(const kernel::Statx &file) {
    return uint64_t{file.device_major} << 32 | file.device_minor;
}

uint64_t time_ns(const kernel::Statx::Time &time) {
    return static_cast<uint64_t>(time.sec) * second + time.nsec;
}

size_t size_of_entry(const char *entry) {
    unsigned short size = 0;
    memcpy(&size, entry + offsetof(kernel::DirectoryEntry, size), sizeof size);
    return size;
}

// One getdents64 is atomic with respect to renames. Returns -EAGAIN if one call did not get every
// entry, because a signal came or the buffer was full. In the latter case it sets `needs_room`.
long read_all_entries(int directory, Slice<char> buffer, bool &needs_room) {
    const File file(open_file(directory, ".", O_RDONLY | O_DIRECTORY));
    if (file.error() != 0)
        return file.error();
    const long size = call(SYS_getdents64, file.descriptor(), buffer.data, buffer.size);
    if (size <= 0)
        return size;
    needs_room = buffer.size - static_cast<size_t>(size) < 2 * sizeof(kernel::DirectoryEntry);
    alignas(8) char more[sizeof(kernel::DirectoryEntry)];
    return call(SYS_getdents64, file.descriptor(), more, sizeof more) == 0 ? size : -EAGAIN;
}

} // namespace

int File::close() {
    const int result = descriptor_ >= 0 ? call_for_int(SYS_close, descriptor_) : 0;
    descriptor_ = -EBADF;
    return result == -EINTR ? 0 : result;
}

int open_file(int directory, const char *name, int flags, unsigned mode) {
    return call_on_name(SYS_openat, directory, name, flags | O_CLOEXEC | O_NOCTTY | O_LARGEFILE,
                        mode);
}

int create_file(int directory, const char *name, int access, unsigned mode) {
    const auto create = [&] { return open_file(directory, name, access | O_CREAT | O_EXCL, mode); };
    const int descriptor = create();
    return descriptor == -EEXIST && remove_file(directory, name) == 0 ? create() : descriptor;
}

int remove_file(int directory, const char *name) {
    return call_on_name(SYS_unlinkat, directory, name, 0);
}

int remove_directory(int directory, const char *name) {
    return call_on_name(SYS_unlinkat, directory, name, AT_REMOVEDIR);
}

int rename_file(int directory, const char *from, const char *to, unsigned flags) {
    return call_on_name(SYS_renameat2, directory, from, directory, to, flags);
}

int make_directory(int directory, Text path, unsigned mode) {
    int result = 0;
    for (size_t end = 1; end <= path.size; end++) {
        if (end < path.size && path[end] != '/')
            continue;
        Path level;
        level << path.first(end);
        result =
            call_on_name(SYS_mkdirat, directory, level.terminated(), end < path.size ? 0755 : mode);
        // A daemon may set such a umask for a moment, and the directory would stay useless.
        FileStatus made;
        if (result == 0 && status_of(directory, level.terminated(), made) == 0 &&
            (made.mode & S_IRWXU) != S_IRWXU) {
            remove_directory(directory, level.terminated());
            return -EACCES;
        }
        if (result != 0 && result != -EEXIST)
            return result;
    }
    return 0;
}

bool is_open_on(int descriptor, const FileStatus &file) {
    const KeepErrno errno_kept;
    kernel::Statx found = {};
    if (syscall(SYS_statx, descriptor, "", AT_EMPTY_PATH, kernel::statx_inode, &found) == 0)
        return found.inode == file.inode && device_of(found) == file.device;
    if (errno != EBADF)
        health.failures.add_fetch(1);
    return false;
}

int status_of(int directory, const char *name, FileStatus &status) {
    kernel::Statx found = {};
    const int result = call_on_name(SYS_statx, directory, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH,
                                    kernel::statx_basic_stats, &found);
    status = {found.inode, found.size, time_ns(found.modified), time_ns(found.changed),
              found.user,  found.mode, device_of(found)};
    return result;
}

int lock_file(int descriptor, int operation) {
    return call_for_int(SYS_flock, descriptor, operation);
}

long read_file(int descriptor, Slice<char> buffer) {
    size_t size = 0;
    while (size < buffer.size) {
        const long count = call(SYS_read, descriptor, buffer.data + size, buffer.size - size);
        if (count < 0)
            return count;
        if (count == 0)
            break;
        size += static_cast<size_t>(count);
    }
    return static_cast<long>(size);
}

int write_all(const char *data, size_t size, void *descriptor) {
    const int target = *static_cast<const int *>(descriptor);
    const Undisturbed undisturbed;
    NoWriteSignals no_signals;
    for (Text rest(data, size); !rest.empty();) {
        const long count = call(SYS_write, target, rest.data, rest.size);
        if (count > 0) {
            rest = rest.after(static_cast<size_t>(count));
            continue;
        }
        int error = count == 0 ? EIO : static_cast<int>(-count);
        if (error == EAGAIN)
            error = wait_for_room(target);
        if (error != 0) {
            no_signals.absorb(error);
            return -error;
        }
    }
    return 0;
}

int write_text(int descriptor, void *text) {
    return write_all(static_cast<Text *>(text)->data, static_cast<Text *>(text)->size, &descriptor);
}

int replace_file(int directory, const char *name, const char *temporary,
                 int (*write)(int descriptor, void *arg), void *arg, unsigned mode) {
    File file(create_file(directory, temporary, O_WRONLY, mode));
    if (file.error() != 0)
        return file.error();
    int result = write(file.descriptor(), arg);
    if (result == 0)
        result = file.close();
    if (result == 0)
        result = rename_file(directory, temporary, name);
    if (result != 0)
        remove_file(directory, temporary);
    return result;
}

DirectoryReader::DirectoryReader(int directory)
    : file_(open_file(directory, ".", O_RDONLY | O_DIRECTORY)) {}

const char *DirectoryReader::next() {
    if (offset_ >= size_) {
        memset(buffer_, 0, sizeof buffer_); // for memory checkers
        const long count = call(SYS_getdents64, file_.descriptor(), buffer_, sizeof buffer_);
        if (count <= 0)
            return nullptr;
        size_ = static_cast<size_t>(count);
        offset_ = 0;
    }
    const char *entry = buffer_ + offset_;
    offset_ += size_of_entry(entry);
    return entry + offsetof(kernel::DirectoryEntry, name);
}

int list_directory(int directory, Allocator allocator, Slice<Text> &names) {
    constexpr size_t least_entry_size = 24;
    Slice<char> buffer;
    long size = -EAGAIN;
    bool needs_room = true;
    for (int attempt = 0; attempt < 32 && size == -EAGAIN; attempt++) {
        if (needs_room) {
            const size_t room = greater(4 * buffer.size, size_t{32} * 1024);
            buffer = {allocator.reserve<char>(room), room};
        }
        size = buffer.data != nullptr ? read_all_entries(directory, buffer, needs_room) : -ENOMEM;
    }
    if (size < 0)
        return static_cast<int>(size);
    names = {allocator.make<Text>(static_cast<size_t>(size) / least_entry_size + 1), 0};
    if (names.data == nullptr)
        return -ENOMEM;
    for (const char *entry = buffer.data; entry < buffer.data + size; entry += size_of_entry(entry))
        names[names.size++] = entry + offsetof(kernel::DirectoryEntry, name);
    return 0;
}

void detach_descriptors() {
    // Linux before 5.9 refuses this, which does not count as a failure.
    syscall(kernel::close_range_number, 0U, ~0U, kernel::close_range_unshare);
}

} // namespace latmet::os
