#include "tool/base/packer.hpp"

#include <new>

namespace latmet::tool {

Packer::Packer(int level) {
    constexpr int gzip_window_bits = 16 + MAX_WBITS;
    if (deflateInit2(&stream_, level, Z_DEFLATED, gzip_window_bits, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
}

void Packer::add(std::string_view bytes) {
    // zlib counts in 32 bits.
    constexpr size_t most_at_once = size_t{1} << 30;
    for (size_t start = 0; start < bytes.size(); start += most_at_once)
        pack(bytes.substr(start, most_at_once), Z_NO_FLUSH);
}

std::string Packer::finish() {
    pack({}, Z_FINISH);
    packed_.shrink_to_fit();
    return std::move(packed_);
}

void Packer::pack(std::string_view bytes, int flush) {
    stream_.next_in = reinterpret_cast<Bytef *>(const_cast<char *>(bytes.data()));
    stream_.avail_in = static_cast<uInt>(bytes.size());
    do {
        char piece[16384];
        stream_.next_out = reinterpret_cast<Bytef *>(piece);
        stream_.avail_out = sizeof piece;
        deflate(&stream_, flush);
        packed_.append(piece, sizeof piece - stream_.avail_out);
    } while (stream_.avail_out == 0);
}

} // namespace latmet::tool
