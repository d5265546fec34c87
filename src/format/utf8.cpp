#include "format/utf8.hpp"

namespace latmet::format {
namespace {

constexpr size_t longest_character = 4;

uint32_t byte_at(Text text, size_t index) {
    return static_cast<unsigned char>(text[index]);
}

bool is_continuation(uint32_t byte) {
    return (byte & 0xc0) == 0x80;
}

// Decodes the multi-byte character that starts `text`. Returns its length, or 0 if it is invalid.
size_t decode(Text text, uint32_t &code) {
    static constexpr uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint32_t lead = byte_at(text, 0);
    const auto length = static_cast<size_t>(__builtin_clz(~(lead << 24)));
    if (length < 2 || length > longest_character || length > text.size)
        return 0;
    code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(byte_at(text, i)))
            return 0;
        code = code << 6 | (byte_at(text, i) & 0x3f);
    }
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_code[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

size_t width_of(uint32_t code) {
    struct Range {
        uint32_t first, last;
        size_t width;
    };
    static constexpr Range ranges[] = {
        {0x300, 0x36f, 0},   {0x1100, 0x115f, 2},   {0x200b, 0x200d, 0},  {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},  {0xff00, 0xff60, 2},
        {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3ffff, 2}};
    for (const Range &range : ranges) {
        if (code >= range.first && code <= range.last)
            return range.width;
    }
    return 1;
}

} // namespace

Character take_character(Text &text) {
    uint32_t code = byte_at(text, 0);
    const size_t length = code < 0x80 ? 1 : decode(text, code);
    const Character character =
        length != 0 ? Character{code, text.first(length)} : Character{0xfffd, "\xef\xbf\xbd"};
    text = text.after(greater<size_t>(length, 1));
    return character;
}

Text clean(Text text, Slice<char> buffer) {
    size_t used = 0;
    for (; used < lesser(text.size, buffer.size) && byte_at(text, used) < 0x80; used++)
        buffer[used] = text[used];
    for (text = text.after(used); !text.empty();) {
        const Text bytes = take_character(text).bytes;
        if (bytes.size > buffer.size - used)
            break;
        memcpy(buffer.data + used, bytes.data, bytes.size);
        used += bytes.size;
    }
    return {buffer.data, used};
}

Text clean_terminated(const char *text, Slice<char> buffer) {
    return clean({text, strnlen(text, buffer.size + longest_character)}, buffer);
}

Text clean_marking_cut(Text text, Slice<char> buffer) {
    constexpr Text mark = "...";
    // If there is still room for the longest character, nothing was cut.
    if (const Text whole = clean(text, buffer); whole.size + longest_character <= buffer.size)
        return whole;
    size_t size = 0;
    for (Text rest = text; !rest.empty() && size <= buffer.size;)
        size += take_character(rest).bytes.size;
    if (size <= buffer.size)
        return clean(text, buffer);
    size = clean(text, {buffer.data, buffer.size - mark.size}).size;
    memcpy(buffer.data + size, mark.data, mark.size);
    return {buffer.data, size + mark.size};
}

Text cut(Text text, size_t size) {
    while (size > 0 && size < text.size && is_continuation(byte_at(text, size)))
        size--;
    return text.first(size);
}

size_t width_of(Text text) {
    size_t width = 0;
    while (!text.empty())
        width += width_of(take_character(text).code);
    return width;
}

} // namespace latmet::format
