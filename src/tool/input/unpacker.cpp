#include "tool/input/unpacker.hpp"

#include "tool/base/error.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <zlib.h>

namespace latmet::tool {

Unpacker::Unpacker(int descriptor, std::string name)
    : descriptor_(descriptor), name_(std::move(name)),
      file_(gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "r"), gzclose) {
    if (file_ == nullptr)
        throw system_failure(name_, errno);
    // Less than a snapshot, since zlib waits for this much from a pipe, and drops this much of
    // whatever follows the last member. Plain text bypasses the buffer.
    gzbuffer(file_.get(), 256);
}

size_t Unpacker::read(char *buffer, size_t size) {
    // gzread would wait until a pipe has given all that it was asked for.
    if (int ready = 0; ioctl(descriptor_, FIONREAD, &ready) == 0 && ready >= 0)
        size = std::min(size, static_cast<size_t>(ready) + 1);
    const int count = gzread(file_.get(), buffer, static_cast<unsigned>(size));
    if (count > 0)
        return static_cast<size_t>(count);
    int code = Z_OK;
    const std::string message = gzerror(file_.get(), &code);
    if (code == Z_ERRNO)
        throw system_failure(name_, errno);
    was_cut_ = code == Z_BUF_ERROR;
    if (code != Z_OK && !was_cut_)
        damage_ = message.substr(message.find(' ') + 1); // past "<fd:3>:"
    else if (code == Z_OK && is_compressed() && other_data_follows())
        damage_ = "other data follows it";
    return 0;
}

bool Unpacker::is_compressed() const {
    return gzdirect(file_.get()) == 0;
}

// Zeros are only padding. A gzip member that begins right here was appended while we read.
bool Unpacker::other_data_follows() const {
    char rest[4096];
    bool is_first = true;
    for (ssize_t count = 0; (count = ::read(descriptor_, rest, sizeof rest)) > 0;
         is_first = false) {
        const std::string_view bytes(rest, static_cast<size_t>(count));
        if (bytes.find_first_not_of('\0') != std::string_view::npos)
            return !is_first || !bytes.starts_with("\x1f\x8b");
    }
    return false;
}

} // namespace latmet::tool
