#include "service/compactor_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace latmet::service {

CompactorLock::CompactorLock(const ServiceDirectory &service)
    : directory_(service.descriptor()),
      file_(os::open_file(directory_, compactor_lock_file,
                          O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
                          (os::lasting_file_mode & ~077U))),
      error_(file_.error() != 0 ? file_.error()
                                : os::lock_file(file_.descriptor(), LOCK_EX | LOCK_NB)) {
    if (error_ == 0 && !is_in_place())
        error_ = -EWOULDBLOCK;
}

// Closing is not enough: a fork may have copied the descriptor.
CompactorLock::~CompactorLock() {
    if (file_.error() == 0)
        os::lock_file(file_.descriptor(), LOCK_UN);
}

bool CompactorLock::is_in_place() const {
    os::FileStatus status;
    return os::status_of(directory_, compactor_lock_file, status) == 0 &&
           os::is_open_on(file_.descriptor(), status);
}

} // namespace latmet::service
