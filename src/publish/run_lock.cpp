#include "publish/run_lock.hpp"

#include "os/health.hpp"
#include "publish/run_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

namespace latmet::publish {
namespace {

constinit os::Atomic<uint64_t> fork_steps;

} // namespace

int RunLock::try_take(int directory, Text stem) {
    const os::File file(
        os::create_file(directory, RunFileName(stem, lock_ending).terminated(), O_RDONLY));
    os::FileStatus status;
    int result = file.error();
    if (result == 0)
        result = os::lock_file(file.descriptor(), LOCK_EX | LOCK_NB);
    if (result == 0)
        result = os::status_of(file.descriptor(), "", status);
    if (result != 0)
        return result;
    void *mapping = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.descriptor(), 0);
    if (mapping == MAP_FAILED)
        return -errno;
    mapping_ = mapping;
    inode_ = status.inode;
    return madvise(mapping, 1, MADV_DONTFORK) == 0 ? 0 : -errno;
}

int RunLock::take(int directory, Text stem) {
    const os::KeepErrno errno_kept;
    int result = -EWOULDBLOCK;
    // Another process may be trying the new file just now. Or a fork may copy the descriptor or the
    // mapping, and that child would keep the lock after our death. Either way, make a new file.
    for (int attempt = 0; attempt < 4 && result == -EWOULDBLOCK; attempt++) {
        release();
        const uint64_t steps = fork_steps.get_in_order();
        result = try_take(directory, stem);
        if (result == 0 && fork_steps.get_in_order() != steps)
            result = -EWOULDBLOCK;
    }
    if (result != 0) {
        release();
        os::remove_file(directory, RunFileName(stem, lock_ending).terminated());
    }
    return result;
}

void RunLock::release() {
    if (mapping_ != nullptr && munmap(mapping_, 1) != 0)
        os::health.failures.add(1);
    mapping_ = nullptr;
}

bool RunLock::is_in_place(int directory, Text stem) const {
    os::FileStatus status;
    return is_taken() &&
           os::status_of(directory, RunFileName(stem, lock_ending).terminated(), status) == 0 &&
           status.inode == inode_;
}

void note_fork_step() {
    fork_steps.add(1);
}

} // namespace latmet::publish
