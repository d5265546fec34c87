#include "tool/input/unpacker.hpp"

#include "tool/base/error.hpp"
#include "tool/input/limits.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <zlib.h>

namespace latmet::tool {

Unpacker::Unpacker(int descriptor, std::string name)
    : descriptor_(descriptor), name_(std::move(name)),
      file_(gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "r"), gzclose), copy_(nullptr, gzclose) {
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
    if (count >= 0 && copy_ != nullptr)
        copy(buffer, count);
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

void Unpacker::copy_to(int descriptor) {
    copy_.reset(gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), is_compressed() ? "w1" : "wT"));
    if (copy_ == nullptr)
        throw system_failure("the temporary copy of " + name_, errno);
}

void Unpacker::copy(const char *bytes, int count) {
    const bool is_written = count != 0
                                ? gzwrite(copy_.get(), bytes, static_cast<unsigned>(count)) == count
                                : gzclose(copy_.release()) == Z_OK;
    if (!is_written)
        throw system_failure("the temporary copy of " + name_, errno);
}

bool Unpacker::is_compressed() const {
    return gzdirect(file_.get()) == 0;
}

// Zeros are only padding, unless they go on and on. A gzip member that begins right here was
// appended while we read.
bool Unpacker::other_data_follows() const {
    char rest[4096];
    for (size_t zeros = 0; zeros <= max_filler_size;) {
        const ssize_t count = ::read(descriptor_, rest, sizeof rest);
        if (count <= 0)
            return false;
        const std::string_view bytes(rest, static_cast<size_t>(count));
        if (bytes.find_first_not_of('\0') != std::string_view::npos)
            return zeros != 0 || !bytes.starts_with("\x1f\x8b");
        zeros += bytes.size();
    }
    return true;
}

} // namespace latmet::tool
