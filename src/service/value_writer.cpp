#include "service/values.hpp"

namespace latmet::service {
namespace {

using stats::Bucket;
using stats::HasKeys;
using stats::Histogram;
using stats::Sum;
using stats::Totals;

constexpr size_t max_number_size = 10;

template <class Value>
bool is_initial(const Value &value, const Value &initial) {
    constexpr bool is_object = HasKeys<Value> || __is_same(Value, Totals);
    if constexpr (is_object && !__is_same(Value, stats::Exemplar))
        return false;
    else if constexpr (requires { value.empty(); })
        return value.empty();
    else
        return value == initial;
}

template <class Value>
size_t most_bytes(const Value &value) {
    size_t bytes = 2 + 2 * max_number_size;
    if constexpr (HasKeys<Value>) {
        stats::for_each_key([&](auto, const auto &member) { bytes += most_bytes(member); }, value);
        bytes += value.unknown_keys.size;
    } else if constexpr (__is_same(Value, Text)) {
        bytes += value.size;
    } else if constexpr (__is_same(Value, Histogram)) {
        bytes += value.size * 2 * max_number_size;
    } else if constexpr (requires { value.begin(); }) {
        for (const auto &item : value)
            bytes += most_bytes(item);
    } else {
        bytes += 2 * sizeof value;
    }
    return bytes;
}

char *put_number(char *next, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *next++ = static_cast<char>(number | 0x80);
    *next++ = static_cast<char>(number);
    return next;
}

// Writes into room that `most_bytes` has measured.
struct Writer {
    char *next;

    void put(uint64_t number) { next = put_number(next, number); }
    void put(int64_t number) { put(static_cast<uint64_t>(number)); }
    void put(bool truth) { put(uint64_t{truth}); }

    void put(double number) {
        put_word(next, bit_cast<uint64_t>(number));
        next += word_size;
    }

    void put(const Sum &sum) {
        put(sum.word[0]);
        put(sum.word[1]);
    }

    void put(Text text) {
        memcpy(next, text.data, text.size);
        next += text.size;
    }

    void put(const Totals &totals) {
        for_each_member(totals, [&](const auto &member) { put(member); });
    }

    void put(Histogram histogram) {
        char *place = put_number(next, histogram.size);
        unsigned unused = 0;
        for (const Bucket &bucket : histogram) {
            const unsigned index = stats::bucket_of(bucket.lowest_ns);
            place = put_number(put_number(place, index - unused), bucket.count);
            unused = index + 1;
        }
        next = place;
    }

    template <class Item>
    void put(Slice<const Item> items) {
        put(uint64_t{items.size});
        for (const Item &item : items)
            put_with_size(item);
    }

    template <HasKeys Object>
    void put(const Object &object) {
        static constexpr Object initial{};
        stats::for_each_key(
            [&](auto key, const auto &value, const auto &initial_value) {
                this->put_key(tag_of(key.hash), value, initial_value);
            },
            object, initial);
        if (!object.unknown_keys.empty())
            put(Text(object.unknown_keys.data, object.unknown_keys.size));
    }

    // One copy for each type takes far less room than one for each key.
    template <class Value>
    [[gnu::noinline]] void put_key(uint16_t tag, const Value &value, const Value &initial) {
        if (is_initial(value, initial))
            return;
        *next++ = static_cast<char>(tag);
        *next++ = static_cast<char>(tag >> 8);
        put_with_size(value);
    }

    template <class Value>
    void put_with_size(const Value &value) {
        char *const start = next++;
        put(value);
        const auto size = static_cast<size_t>(next - start - 1);
        char number[max_number_size];
        const auto length = static_cast<size_t>(put_number(number, size) - number);
        if (length > 1)
            memmove(start + length, start + 1, size);
        memcpy(start, number, length);
        next += length - 1;
    }
};

} // namespace

size_t most_encoded_bytes(const Figures &figures) {
    return most_bytes(figures.heading) + most_bytes(figures.snapshot);
}

char *put_object(char *next, const Heading &heading) {
    Writer writer{next};
    writer.put(heading);
    return writer.next;
}

char *put_object(char *next, const stats::Snapshot &snapshot) {
    Writer writer{next};
    writer.put(snapshot);
    return writer.next;
}

} // namespace latmet::service
