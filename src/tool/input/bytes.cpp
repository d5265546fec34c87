#include "tool/input/bytes.hpp"

#include "tool/base/error.hpp"

#include <cerrno>
#include <unistd.h>
#include <zlib.h>

namespace latmet::tool {

ReadBytes bytes_of(std::string_view memory) {
    return [memory](char *buffer, size_t size) mutable {
        const size_t count = memory.copy(buffer, size);
        memory.remove_prefix(count);
        return count;
    };
}

ReadBytes bytes_of(int descriptor, const std::string &name) {
    return [descriptor, name](char *buffer, size_t size) {
        for (;;) {
            const ssize_t count = read(descriptor, buffer, size);
            if (count >= 0)
                return static_cast<size_t>(count);
            if (errno != EINTR)
                throw system_failure(name, errno);
        }
    };
}

Unpacker::Unpacker(ReadBytes read) : read_(std::move(read)) {
    constexpr std::string_view gzip_mark = "\x1f\x8b";
    for (char byte = 0; start_.size() < gzip_mark.size() && read_(&byte, 1) == 1;)
        start_ += byte;
    if (start_ != gzip_mark)
        return;
    packed_.resize(size_t{64} * 1024);
    stream_ = std::make_unique<z_stream>();
    stream_->next_in = reinterpret_cast<Bytef *>(start_.data());
    stream_->avail_in = static_cast<uInt>(start_.size());
    if (inflateInit2(stream_.get(), 16 + MAX_WBITS) != Z_OK)
        throw std::bad_alloc();
}

Unpacker::~Unpacker() {
    if (is_compressed())
        inflateEnd(stream_.get());
}

size_t Unpacker::read(char *buffer, size_t size) {
    if (is_compressed())
        return unpack(buffer, size);
    const size_t count = start_.copy(buffer, size);
    start_.erase(0, count);
    return count != 0 ? count : read_(buffer, size);
}

size_t Unpacker::unpack(char *buffer, size_t size) {
    z_stream &stream = *stream_;
    stream.next_out = reinterpret_cast<Bytef *>(buffer);
    stream.avail_out = static_cast<uInt>(size);
    while (damage_.empty()) {
        // Zeros may pad the last member.
        for (; !inside_member_ && stream.avail_in != 0 && *stream.next_in == 0; stream.avail_in--)
            stream.next_in++;
        inside_member_ = inside_member_ || stream.avail_in != 0;
        const int result = inflate(&stream, Z_NO_FLUSH);
        if (result == Z_STREAM_END) {
            inside_member_ = false;
            inflateReset(&stream);
        } else if (result != Z_OK && result != Z_BUF_ERROR) {
            damage_ = stream.msg != nullptr ? stream.msg : zError(result);
        }
        if (stream.avail_out != size)
            break;
        if (stream.avail_in != 0)
            continue;
        stream.next_in = reinterpret_cast<Bytef *>(packed_.data());
        stream.avail_in = static_cast<uInt>(read_(packed_.data(), packed_.size()));
        if (stream.avail_in == 0)
            break;
    }
    return size - stream.avail_out;
}

} // namespace latmet::tool
