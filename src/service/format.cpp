#include "service/format.hpp"

#include "service/values.hpp"

#include <errno.h>

namespace latmet::service {
namespace {

constexpr Text magic = "latmet\001";
constexpr char format_version = '1';

uint64_t checksum_of(Text bytes) {
    uint64_t sum = bytes.size;
    const auto mix = [&](uint64_t word) {
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    };
    for (; bytes.size >= word_size; bytes = bytes.after(word_size))
        mix(word_at(bytes.data));
    for (const char byte : bytes)
        mix(static_cast<unsigned char>(byte));
    return sum;
}

Text without_checksum(Text part) {
    return part.first(part.size - word_size);
}

bool ends_in_checksum(Text part) {
    return part.size >= word_size &&
           checksum_of(without_checksum(part)) == word_at(part.end() - word_size);
}

void seal(char *start, char *end) {
    if (end - start >= static_cast<ptrdiff_t>(word_size))
        put_word(end - word_size,
                 checksum_of({start, static_cast<size_t>(end - start) - word_size}));
}

} // namespace

bool Heading::has_taken(Text shard) const {
    bool found = false;
    for (const Text name : taken)
        found = found || name == shard;
    return found;
}

Text encode(const Figures &figures, Allocator allocator) {
    char *bytes =
        allocator.reserve<char>(preamble_size + most_encoded_bytes(figures) + 2 * word_size);
    if (bytes == nullptr)
        return {};
    char *middle = put_object(bytes + preamble_size, figures.heading) + word_size;
    memcpy(bytes, magic.data, magic.size);
    bytes[magic.size] = format_version;
    put_word(bytes + word_size, static_cast<uint64_t>(middle - bytes));
    const char *end = put_object(middle, figures.snapshot) + word_size;
    const size_t size = static_cast<size_t>(end - bytes);
    renew_checksums({bytes, size});
    return {bytes, size};
}

void renew_checksums(Slice<char> bytes) {
    const size_t middle = heading_size({bytes.data, bytes.size});
    if (middle == 0 || middle > bytes.size)
        return;
    seal(bytes.data + preamble_size, bytes.data + middle);
    seal(bytes.data + middle, bytes.end());
}

size_t heading_size(Text preamble) {
    if (preamble.size < preamble_size || !preamble.starts_with(magic))
        return 0;
    const uint64_t size = word_at(preamble.data + word_size);
    return size >= preamble_size && size <= max_figures_size ? static_cast<size_t>(size) : 0;
}

int decode_heading(Text bytes, Heading &heading, Allocator allocator) {
    const size_t size = heading_size(bytes);
    if (size == 0 || size > bytes.size)
        return -EBADMSG;
    if (bytes[magic.size] != format_version)
        return ends_in_checksum(bytes.first(size)) ? -EPROTONOSUPPORT : -EBADMSG;
    const Text part = bytes.first(size).after(preamble_size);
    return ends_in_checksum(part) ? get_object(without_checksum(part), heading, allocator)
                                  : -EBADMSG;
}

int decode(Text bytes, Figures &figures, Allocator allocator, Allocator for_histograms) {
    if (const int error = decode_heading(bytes, figures.heading, allocator))
        return error;
    const Text part = bytes.after(heading_size(bytes));
    if (!ends_in_checksum(part))
        return -EBADMSG;
    return get_object(without_checksum(part), figures.snapshot, allocator, for_histograms);
}

} // namespace latmet::service
