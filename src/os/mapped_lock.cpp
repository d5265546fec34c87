#include "os/mapped_lock.hpp"

#include "os/health.hpp"
#include "os/kernel.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {
namespace {

constinit Atomic<uint64_t> fork_steps;

bool is_name_locked(int directory, const char *name) {
    return is_locked(File(open_file(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)));
}

} // namespace

bool is_locked(const File &file) {
    if (file.error() != 0)
        return file.error() != -ENOENT;
    if (lock_file(file.descriptor(), LOCK_SH | LOCK_NB) != 0)
        return true;
    lock_file(file.descriptor(), LOCK_UN);
    return false;
}

int MappedLock::try_take(int directory, const char *name) {
    File file(create_file(directory, name, O_RDWR));
    if (file.error() != 0)
        return file.error();
    // The word is written first, since readers take an empty, locked file for a run of 0.1.0.
    word_ = 0;
    Text blank("\0\0\0", sizeof word_);
    write_error_ = write_text(file.descriptor(), &blank);
    int result = lock_file(file.descriptor(), LOCK_EX | LOCK_NB);
    if (result == 0)
        result = status_of(file.descriptor(), "", file_);
    if (result != 0)
        return result;
    void *mapping = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
    is_shared_ = mapping != MAP_FAILED;
    // Some file systems have no shared mappings. There the lock works, but the word stays 0.
    if (mapping == MAP_FAILED && errno == ENODEV)
        mapping = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.descriptor(), 0);
    if (mapping == MAP_FAILED)
        return -errno;
    mapping_ = mapping;
    if (madvise(mapping, 1, MADV_DONTFORK) != 0)
        return -errno;
    if (needs_descriptor_) {
        descriptor_ = file.keep();
        return 0;
    }
    file.close();
    needs_descriptor_ = !is_name_locked(directory, name);
    return needs_descriptor_ ? -EWOULDBLOCK : 0;
}

int MappedLock::take(int directory, const char *name) {
    const KeepErrno errno_kept;
    int result = -EWOULDBLOCK;
    needs_descriptor_ = false;
    // Another process may be testing the new file just now. Or a fork may copy the descriptor or
    // the mapping, and that child would hold the lock after our death. Either way, make a new file.
    for (int attempt = 0; attempt < 6 && result == -EWOULDBLOCK; attempt++) {
        release();
        const uint64_t steps = fork_steps.load_seq_cst();
        result = try_take(directory, name);
        if (result == 0 && fork_steps.load_seq_cst() != steps)
            result = -EWOULDBLOCK;
    }
    if (result != 0) {
        release();
        remove_file(directory, name);
    }
    return result != 0 ? result : write_error_;
}

// The number may stand for another file by now: the host may have closed and reused it, and
// latmet's threads have descriptor tables of their own.
void MappedLock::close_descriptor() {
    if (descriptor_ >= 0 && is_open_on(descriptor_, file_))
        File(descriptor_).close();
    descriptor_ = -1;
}

void MappedLock::release() {
    close_descriptor();
    if (mapping_ != nullptr && munmap(mapping_, 1) != 0)
        health.failures.add_fetch(1);
    mapping_ = nullptr;
}

void MappedLock::forget() {
    close_descriptor();
    mapping_ = nullptr;
}

int MappedLock::check(int directory, const char *name) const {
    if (!is_taken() || write_error_ != 0)
        return -ENOENT;
    FileStatus status;
    if (const int error = status_of(directory, name, status))
        return error;
    const bool is_held = !needs_descriptor_ || is_name_locked(directory, name);
    return status.is_same_file(file_) && is_held ? 0 : -ENOENT;
}

// The kernel makes the store. If someone has truncated the file, the call fails, where a plain
// store would raise SIGBUS.
void MappedLock::store_word(uint32_t word) {
    const KeepErrno errno_kept;
    if (!is_taken() || word == word_)
        return;
    word_ = word;
    syscall(SYS_futex, mapping_, kernel::futex_wake_op | kernel::futex_private, 0, nullptr,
            mapping_, kernel::futex_op_set(word));
}

void note_fork_step() {
    fork_steps.add_fetch(1);
}

} // namespace latmet::os
