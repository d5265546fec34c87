#include "os/file_locks.hpp"

#include "format/numbers.hpp"
#include "os/proc.hpp"

#include <unistd.h>

namespace latmet::os {

struct FileLock {
    bool is_wanted = false; // a process waits for it
    bool is_flock = false;
    bool is_exclusive = false;
    uint64_t pid = 0;  // `no_pid` for a lock of an open file description
    uint32_t file = 0; // a hash of the device and the inode
    uint64_t inode = 0;
    uint64_t first_byte = 0;
    uint64_t last_byte = 0;
    const FileLock *blocker = nullptr; // the held lock behind which a wanted one is queued
    FileLock *previous = nullptr;
};

namespace {

constexpr uint64_t no_pid = UINT64_MAX;
// The search of another process's descriptors stops here.
constexpr uint64_t most_descriptors = 256;

// "7: [->] POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE FIRST LAST". See proc(5).
bool parse_lock(Text line, FileLock &lock) {
    Fields fields(line);
    Text kind = fields.skip(1).next();
    lock.is_wanted = kind == "->";
    if (lock.is_wanted)
        kind = fields.next();
    lock.is_flock = kind == "FLOCK";
    lock.is_exclusive = fields.skip(1).next() == "WRITE";
    if ((!lock.is_flock && kind != "POSIX" && kind != "OFDLCK") || !fields.next_number(lock.pid))
        return false;
    const Text file = fields.next();
    lock.file = hash_of(file);
    if (!Fields(file, ':').skip(2).next_number(lock.inode) || !fields.next_number(lock.first_byte))
        return false;
    if (!fields.next_number(lock.last_byte))
        lock.last_byte = UINT64_MAX; // "EOF"
    return true;
}

// Opens the file that describes a descriptor, through open_proc or open_proc_of_other.
int open_info(int (*open)(ThreadFile), uint32_t thread, int descriptor) {
    format::ShortString<31> name;
    name << "fdinfo/" << format::Whole{static_cast<uint32_t>(descriptor)};
    return open({thread, name.text()});
}

bool holds_through(const FileLockHolder &holder, ProcLines &info) {
    constexpr Text key = "lock:";
    FileLock lock;
    for (Text line; info.next(line);) {
        if (line.starts_with(key) && parse_lock(line.after(key.size), lock) &&
            lock.inode == holder.inode)
            return true;
    }
    return false;
}

} // namespace

void FileLocks::read_once(Allocator allocator) {
    if (is_read_)
        return;
    is_read_ = true;
    ProcLines lines(open_proc("/proc/locks"));
    const FileLock *held = nullptr;
    for (Text line; lines.next(line);) {
        FileLock lock{.previous = last_};
        const bool is_lock = parse_lock(line, lock);
        FileLock *kept = is_lock ? allocator.make<FileLock>() : nullptr;
        if (!lock.is_wanted)
            held = kept;
        if (kept == nullptr)
            continue;
        lock.blocker = lock.is_wanted ? held : nullptr;
        *kept = lock;
        last_ = kept;
    }
}

uint32_t FileLocks::count_in_way_of(const FileLock &wanted) const {
    uint32_t count = 0;
    for (const FileLock *lock = last_; lock != nullptr; lock = lock->previous) {
        const bool is_same_kind = lock->file == wanted.file && lock->is_flock == wanted.is_flock;
        const bool conflicts = lock->is_exclusive || wanted.is_exclusive;
        // One process may have several locks in the range, but only one over any byte.
        const uint64_t byte = greater(wanted.first_byte, wanted.blocker->first_byte);
        const bool covers_byte = lock->first_byte <= byte && byte <= lock->last_byte;
        if (!lock->is_wanted && lock->pid != wanted.pid && is_same_kind && conflicts && covers_byte)
            count++;
    }
    return count;
}

// The list says which process waits, but not which thread. So every wait that could be this
// thread's must lead to the same holder.
FileLockHolder FileLocks::holder_for(uint32_t thread, int descriptor, bool is_flock) const {
    uint64_t inode = 0; // Linux tells it from 5.14
    ProcLines(open_info(open_proc, thread, descriptor)).find_number("ino:", inode);
    const auto own_pid = static_cast<uint64_t>(getpid());
    const FileLock *found = nullptr;
    for (const FileLock *lock = last_; lock != nullptr; lock = lock->previous) {
        const bool is_own = lock->pid == own_pid || lock->pid == no_pid;
        if (!lock->is_wanted || !is_own || lock->is_flock != is_flock ||
            (inode != 0 && lock->inode != inode))
            continue;
        if (lock->blocker == nullptr ||
            (found != nullptr && found->blocker->pid != lock->blocker->pid))
            return {};
        found = lock;
    }
    if (found == nullptr || found->blocker->pid == own_pid || found->blocker->pid > INT32_MAX)
        return {};
    return {static_cast<uint32_t>(found->blocker->pid), count_in_way_of(*found), found->inode};
}

void find_descriptor_of(FileLockHolder &holder) {
    if (holder.pid == 0)
        return;
    uint64_t table_size = 0;
    ProcLines(open_proc_of_other({holder.pid, "status"})).find_number("FDSize:", table_size);
    for (int descriptor = 0;
         static_cast<uint64_t>(descriptor) < lesser(table_size, most_descriptors); descriptor++) {
        const int opened = open_info(open_proc_of_other, holder.pid, descriptor);
        ProcLines info(opened);
        if (holds_through(holder, info)) {
            holder.descriptor = descriptor;
            return;
        }
        if (opened < 0 && opened != -ENOENT)
            return;
    }
    // The kernel names the process that took a lock of flock, even after it has passed the
    // descriptor to a child and closed its own.
    if (table_size <= most_descriptors)
        holder = {};
}

bool still_holds(const FileLockHolder &holder) {
    if (holder.descriptor < 0)
        return File(open_proc_of_other({holder.pid, "stat"})).error() == 0;
    ProcLines info(open_info(open_proc_of_other, holder.pid, holder.descriptor));
    return holds_through(holder, info);
}

} // namespace latmet::os
