#include "store/trace.hpp"

#include "store/bounds.hpp"

namespace latmet::store {
namespace {

// A `traceparent` is VERSION-TRACE-PARENT-FLAGS, with 2, 32, 16 and 2 digits.
constexpr size_t trace_digits = 32;
constexpr size_t trace_at = 3;
constexpr size_t parent_at = 36;
constexpr size_t flags_at = 53;
constexpr size_t traceparent_size = 55;

// A host may set an ID for every request, so the digits are checked eight at a time.
constexpr uint64_t in_each_byte(uint8_t byte) {
    return uint64_t{0x0101010101010101} * byte;
}

constexpr uint64_t top_bits = in_each_byte(0x80);
constexpr uint64_t zero_digits = in_each_byte('0');

uint64_t word_at(const char *text) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word;
}

// Sets the top bit of each byte that is from `first` to `last`. The bytes are ASCII.
constexpr uint64_t bytes_between(uint64_t word, uint8_t first, uint8_t last) {
    return (word + in_each_byte(static_cast<uint8_t>(0x80 - first))) &
           ~(word + in_each_byte(static_cast<uint8_t>(0x7f - last)));
}

// `case_bits` is 0 to refuse capitals. Setting that bit in a digit changes nothing.
constexpr uint64_t lower_case_bits = in_each_byte(0x20);

constexpr bool is_hex(uint64_t word, uint64_t case_bits = 0) {
    const uint64_t hex = bytes_between(word, '0', '9') | bytes_between(word | case_bits, 'a', 'f');
    return (hex & ~word & top_bits) == top_bits;
}

// Checks all but the trace ID. `text` has been cut to one byte more than `traceparent_size`.
bool is_traceparent(Text text) {
    if (text.size < traceparent_size)
        return false;
    const bool has_dashes =
        text[trace_at - 1] == '-' && text[parent_at - 1] == '-' && text[flags_at - 1] == '-';
    // A version after 00 may add fields, and version ff is forbidden.
    const Text version = text.first(2);
    const bool ends_well = text.size == traceparent_size ||
                           (text[traceparent_size] == '-' && version != Text("00", 2));
    const char version_and_flags[] = {
        text[0], text[1], text[flags_at], text[flags_at + 1], '0', '0', '0', '0'};
    const uint64_t parent[] = {word_at(text.data + parent_at), word_at(text.data + parent_at + 8)};
    return has_dashes && ends_well && version != Text("ff", 2) &&
           is_hex(word_at(version_and_flags)) && is_hex(parent[0]) && is_hex(parent[1]) &&
           (parent[0] | parent[1]) != zero_digits;
}

} // namespace

TraceId::TraceId(const char *text) {
    if (text == nullptr)
        return;
    const size_t size = strnlen(text, traceparent_size + 1);
    const bool is_bare = size == trace_digits;
    if (!is_bare && !is_traceparent({text, size}))
        return;
    uint64_t words[word_count];
    memcpy(words, is_bare ? text : text + trace_at, sizeof words);
    uint64_t all_bits = 0;
    for (uint64_t &word : words) {
        if (!is_hex(word, is_bare ? lower_case_bits : 0))
            return;
        word |= lower_case_bits;
        all_bits |= word;
    }
    // An ID of zeros is what tracers send when they have none.
    if (all_bits != zero_digits)
        memcpy(words_, words, sizeof words);
}

bool SharedTrace::write(uint64_t generation, const TraceId &id, os::Arena &arena) {
    if (id.empty())
        return true;
    if (room_.load_relaxed() == nullptr)
        room_.store_release(arena.make<Room>(os::Need::detail)); // pairs with read
    Room *room = room_.load_relaxed();
    if (room == nullptr) {
        note_bound(stats::Bound::memory);
        return false;
    }
    room->change([&](size_t index, uint64_t /*old*/) {
        return index < TraceId::word_count ? id.words_[index] : generation;
    });
    return true;
}

TraceId SharedTrace::read(uint64_t generation) const {
    TraceId id;
    const Room *room = room_.load_acquire(); // pairs with write
    Room::Words words;
    if (room != nullptr && room->read(words) && words[TraceId::word_count] == generation)
        memcpy(id.words_, words, sizeof id.words_);
    return id;
}

} // namespace latmet::store
