#include "os/files.hpp"
#include "os/health.hpp"

#include <errno.h>

namespace latmet::os {
namespace {

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 32

const char *description_of(int error) {
    return strerrordesc_np(error);
}

#else

// strerror follows the locale, and glibc's takes locks that may be held for ever in a fork child.
// So this table has the errors of files, sockets and threads, in glibc's words.
const char *description_of(int error) {
    static constexpr struct {
        int error;
        const char *description;
    } known[] = {
        {EACCES, "Permission denied"},
        {EAGAIN, "Resource temporarily unavailable"},
        {EBADF, "Bad file descriptor"},
        {EBUSY, "Device or resource busy"},
        {ECANCELED, "Operation canceled"},
        {ECONNREFUSED, "Connection refused"},
        {ECONNRESET, "Connection reset by peer"},
        {EDQUOT, "Disk quota exceeded"},
        {EEXIST, "File exists"},
        {EFAULT, "Bad address"},
        {EFBIG, "File too large"},
        {EINTR, "Interrupted system call"},
        {EINVAL, "Invalid argument"},
        {EIO, "Input/output error"},
        {EISDIR, "Is a directory"},
        {ELOOP, "Too many levels of symbolic links"},
        {EMFILE, "Too many open files"},
        {EMLINK, "Too many links"},
        {EMSGSIZE, "Message too long"},
        {ENAMETOOLONG, "File name too long"},
        {ENFILE, "Too many open files in system"},
        {ENOBUFS, "No buffer space available"},
        {ENODEV, "No such device"},
        {ENOENT, "No such file or directory"},
        {ENOLCK, "No locks available"},
        {ENOMEM, "Cannot allocate memory"},
        {ENOSPC, "No space left on device"},
        {ENOSYS, "Function not implemented"},
        {ENOTCONN, "Transport endpoint is not connected"},
        {ENOTDIR, "Not a directory"},
        {ENOTEMPTY, "Directory not empty"},
        {ENXIO, "No such device or address"},
        {EOPNOTSUPP, "Operation not supported"},
        {EOVERFLOW, "Value too large for defined data type"},
        {EPERM, "Operation not permitted"},
        {EPIPE, "Broken pipe"},
        {ERANGE, "Numerical result out of range"},
        {EROFS, "Read-only file system"},
        {ESTALE, "Stale file handle"},
        {ETIMEDOUT, "Connection timed out"},
        {ETXTBSY, "Text file busy"},
        {EUCLEAN, "Structure needs cleaning"},
        {EXDEV, "Invalid cross-device link"},
    };
    for (const auto &each : known) {
        if (each.error == error)
            return each.description;
    }
    return nullptr;
}

#endif

} // namespace

Text describe_refusal(int error) {
    // After mlockall, mmap gives EAGAIN for that limit.
    if (error == EAGAIN)
        return "raise the limit on locked memory (ulimit -l, LimitMEMLOCK=)";
    return "the kernel refused memory, so check ulimit -v, ulimit -d and overcommit";
}

Text describe_error(int error) {
    const int number = error < 0 ? -error : error;
    if (number == ENOMEM && mapping_error.load_relaxed() == EAGAIN)
        return describe_refusal(EAGAIN);
    const char *description = description_of(number);
    return description != nullptr ? description : "Unknown error";
}

} // namespace latmet::os
