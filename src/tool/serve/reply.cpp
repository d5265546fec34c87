#include "tool/serve/reply.hpp"

#include "tool/base/text.hpp"

#include <zlib.h>

namespace latmet::tool {
namespace {

class Packer {
public:
    explicit Packer(Reply &reply) : reply_(reply) {
        if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
    }
    Packer(const Packer &) = delete;
    ~Packer() { deflateEnd(&stream_); }

    void pack(const char *data, size_t size, int flush) {
        reply_.plain_size += size;
        stream_.next_in = reinterpret_cast<Bytef *>(const_cast<char *>(data));
        stream_.avail_in = static_cast<uInt>(size);
        do {
            char packed[16384];
            stream_.next_out = reinterpret_cast<Bytef *>(packed);
            stream_.avail_out = sizeof packed;
            deflate(&stream_, flush);
            reply_.gzip.append(packed, sizeof packed - stream_.avail_out);
        } while (stream_.avail_out == 0);
    }

    static int drain(const char *data, size_t size, void *packer) {
        static_cast<Packer *>(packer)->pack(data, size, Z_NO_FLUSH);
        return 0;
    }

private:
    Reply &reply_;
    z_stream stream_{};
};

} // namespace

Reply::Reply(std::string content_type, std::string_view body, unsigned http_status)
    : Reply(std::move(content_type), [&](format::Output &out) { out << text_of(body); }) {
    status = http_status;
}

Reply::Reply(std::string content_type, const std::function<void(format::Output &)> &write_body)
    : type(std::move(content_type)) {
    Packer packer(*this);
    char buffer[16384];
    format::Output out({buffer, sizeof buffer}, Packer::drain, &packer);
    write_body(out);
    out.finish();
    packer.pack(nullptr, 0, Z_FINISH);
    gzip.shrink_to_fit();
}

} // namespace latmet::tool
