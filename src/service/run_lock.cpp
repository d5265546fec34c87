#include "service/run_lock.hpp"

#include "os/health.hpp"
#include "os/kernel.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::service {
namespace {

constinit os::Atomic<uint64_t> fork_steps;

} // namespace

int RunLock::try_take(int directory, Text stem) {
    os::File file(os::create_file(directory, RunFileName(stem, lock_ending).terminated(), O_RDWR));
    if (file.error() != 0)
        return file.error();
    // Before the lock, since one that is held and empty is taken for a run of 0.1.0.
    note_ = {};
    Text blank("\0\0\0", sizeof note_.word());
    note_error_ = os::write_text(file.descriptor(), &blank);
    int result = os::lock_file(file.descriptor(), LOCK_EX | LOCK_NB);
    if (result == 0)
        result = os::status_of(file.descriptor(), "", file_);
    if (result != 0)
        return result;
    void *mapping = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
    // Some file systems shard no mappings, and there the run goes without notes.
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
    needs_descriptor_ = !is_lock_held(directory, stem);
    return needs_descriptor_ ? -EWOULDBLOCK : 0;
}

int RunLock::take(int directory, Text stem) {
    const os::KeepErrno errno_kept;
    int result = -EWOULDBLOCK;
    needs_descriptor_ = false;
    // Another process may be trying the new file just now. Or a fork may copy the descriptor or the
    // mapping, and that child would keep the lock after our death. Either way, make a new file.
    for (int attempt = 0; attempt < 6 && result == -EWOULDBLOCK; attempt++) {
        release();
        const uint64_t steps = fork_steps.load_seq_cst();
        result = try_take(directory, stem);
        if (result == 0 && fork_steps.load_seq_cst() != steps)
            result = -EWOULDBLOCK;
    }
    if (result != 0) {
        release();
        os::remove_file(directory, RunFileName(stem, lock_ending).terminated());
    }
    return result != 0 ? result : note_error_;
}

// The host may have closed it and used the number again, and the tick has a table of its own.
void RunLock::close_descriptor() {
    if (descriptor_ >= 0 && os::is_open_on(descriptor_, file_))
        os::File(descriptor_).close();
    descriptor_ = -1;
}

void RunLock::release() {
    close_descriptor();
    if (mapping_ != nullptr && munmap(mapping_, 1) != 0)
        os::health.failures.add_fetch(1);
    mapping_ = nullptr;
}

void RunLock::forget() {
    close_descriptor();
    mapping_ = nullptr;
}

bool RunLock::is_in_place(int directory, Text stem) const {
    os::FileStatus status;
    return is_taken() && note_error_ == 0 &&
           os::status_of(directory, RunFileName(stem, lock_ending).terminated(), status) == 0 &&
           status.is_same_file(file_) && (!needs_descriptor_ || is_lock_held(directory, stem));
}

// The kernel stores it. If someone has truncated the file that fails, where a store of our own
// would raise SIGBUS.
void RunLock::leave_note(Note note) {
    const os::KeepErrno errno_kept;
    if (!is_taken() || note.word() == note_.word())
        return;
    note_ = note;
    syscall(SYS_futex, mapping_, os::kernel::futex_wake_op | os::kernel::futex_private, 0, nullptr,
            mapping_, os::kernel::futex_op_set(note.word()));
}

void note_fork_step() {
    fork_steps.add_fetch(1);
}

} // namespace latmet::service
