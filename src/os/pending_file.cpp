#include "os/pending_file.hpp"

#include "format/numbers.hpp"
#include "os/kernel.hpp"
#include "os/seccomp.hpp"
#include "os/time.hpp"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace latmet::os {
namespace {

constexpr uint64_t abandoned_after_ns = 2 * second;
// Hidden names are numbered so that they can be found without getdents64, which a seccomp filter
// need not allow for `report`.
constexpr unsigned hidden_names = 4096;

const char *hidden_name(FileName &name, unsigned number) {
    name.clear();
    name << ".latmet-" << format::Whole{number} << ".tmp";
    return name.terminated();
}

void remove_abandoned_files(int directory) {
    FileName name;
    FileStatus status;
    // Finished files leave gaps in the numbers, so the search stops only after eight unused names.
    for (unsigned number = 0, gap = 0; number < hidden_names && gap < 8; number++) {
        gap = status_of(directory, hidden_name(name, number), status) == 0 ? 0 : gap + 1;
        if (gap == 0 && saturating_subtract(wall_ns(), status.modified_ns) > abandoned_after_ns)
            remove_file(directory, name.terminated());
    }
}

int link_descriptor(int descriptor, int directory, const char *name) {
    const KeepErrno errno_kept;
    FileName path;
    path << "/proc/thread-self/fd/" << format::Whole{static_cast<uint64_t>(descriptor)};
    return syscall(SYS_linkat, AT_FDCWD, path.terminated(), directory, name, AT_SYMLINK_FOLLOW) == 0
               ? 0
               : -errno;
}

} // namespace

PendingFile::PendingFile(int directory) : directory_(directory), file_(create()) {}

PendingFile::~PendingFile() {
    if (file_.error() == 0 && !hidden_.text().empty())
        remove_file(directory_, hidden_.terminated());
}

int PendingFile::create() {
    remove_abandoned_files(directory_);
    int descriptor =
        is_unfiltered() ? open_file(directory_, ".", O_WRONLY | O_TMPFILE, 0644) : -EOPNOTSUPP;
    if (descriptor >= 0)
        return descriptor;
    descriptor = -EEXIST;
    for (unsigned number = 0; number < hidden_names && descriptor == -EEXIST; number++)
        descriptor =
            open_file(directory_, hidden_name(hidden_, number), O_WRONLY | O_CREAT | O_EXCL, 0644);
    return descriptor;
}

int PendingFile::put_in_place(const char *name, bool replaces) {
    FileStatus status;
    if (hidden_.text().empty()) {
        int error = link_descriptor(descriptor(), directory_, name);
        if (error != -EEXIST || !replaces)
            return error;
        for (unsigned number = 0; number < hidden_names && error == -EEXIST; number++)
            error = link_descriptor(descriptor(), directory_, hidden_name(hidden_, number));
        if (error != 0) {
            hidden_.clear();
            return error;
        }
    } else if (status_of(directory_, hidden_.terminated(), status) != 0 ||
               !is_open_on(descriptor(), status)) {
        hidden_.clear(); // the file was removed, and the name may now be another writer's
        return -ESTALE;
    }
    int error = rename_file(directory_, hidden_.terminated(), name,
                            replaces ? 0 : kernel::rename_noreplace);
    // NFS does not support RENAME_NOREPLACE.
    if (error == -EINVAL && !replaces)
        error = status_of(directory_, name, status) == 0
                    ? -EEXIST
                    : rename_file(directory_, hidden_.terminated(), name);
    if (error == 0)
        hidden_.clear();
    return error;
}

} // namespace latmet::os
