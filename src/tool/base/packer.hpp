#pragma once

#include <string>
#include <string_view>
#include <zlib.h>

namespace latmet::tool {

// Compresses the pieces that are added into one gzip member.
class Packer {
public:
    explicit Packer(int level);
    Packer(const Packer &) = delete;
    Packer &operator=(const Packer &) = delete;
    ~Packer() { deflateEnd(&stream_); }

    void add(std::string_view bytes);
    std::string finish();
    size_t plain_size() const { return stream_.total_in; }

private:
    void pack(std::string_view bytes, int flush);

    z_stream stream_{};
    std::string packed_;
};

} // namespace latmet::tool
