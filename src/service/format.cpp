// A file is the preamble, the heading and the snapshot; each of the last two ends in a checksum.
// An object is a series of tag, size and value, with no key that has its initial value. A list is
// a count, and then a size and a value for each item. Whole numbers take seven bits a byte.
#include "service/format.hpp"

#include <errno.h>

namespace latmet::service {
namespace {

using stats::Bucket;
using stats::HasKeys;
using stats::Histogram;
using stats::Sum;
using stats::Totals;

constexpr Text magic = "latmet\0011";
constexpr size_t word_size = 8;
constexpr size_t max_number_size = 10;

uint64_t word_at(const char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

void put_word(char *place, uint64_t word) {
    memcpy(place, &word, sizeof word);
}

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

void for_each_member(auto &totals, auto visit) {
    visit(totals.count);
    visit(totals.total_ns);
    visit(totals.self_ns);
    visit(totals.min_ns);
    visit(totals.max_ns);
    visit(totals.stddev_ns);
    visit(totals.slow_count);
    visit(totals.slow_ns);
}

template <class Value>
bool is_initial(const Value &value, const Value &initial) {
    if constexpr (HasKeys<Value> || __is_same(Value, Totals))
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

// Into room that `most_bytes` has measured.
struct Writer {
    char *next;

    void put(uint64_t number) { next = put_number(next, number); }
    void put(int64_t number) { put(static_cast<uint64_t>(number)); }
    void put(bool truth) { put(uint64_t{truth}); }

    void put(double number) {
        memcpy(next, &number, sizeof number);
        next += sizeof number;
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
                if (is_initial(value, initial_value))
                    return;
                const uint16_t tag = tag_of(key.name);
                *next++ = static_cast<char>(tag);
                *next++ = static_cast<char>(tag >> 8);
                this->put_with_size(value);
            },
            object, initial);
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

struct Decoding {
    Allocator allocator;
    Allocator for_histograms;
    int error = 0;
};

// A fault empties it, which ends every loop.
class Reader {
public:
    Reader(Text bytes, Decoding &decoding) : rest_(bytes), decoding_(decoding) {}

    template <HasKeys Object>
    void get(Object &object) {
        size_t required = 0;
        stats::for_each_key(
            [&]<class Rules>(Rules, auto &) { required += Rules::is(stats::is_path) ? 1 : 0; },
            object);
        while (!rest_.empty() && decoding_.error == 0) {
            const Text tag_bytes = take(2);
            Reader part(take(number()), decoding_);
            if (decoding_.error != 0)
                return;
            const unsigned tag = static_cast<unsigned char>(tag_bytes[0]) |
                                 unsigned{static_cast<unsigned char>(tag_bytes[1])} << 8;
            stats::for_each_key(
                [&]<class Rules>(Rules key, auto &value) {
                    if (tag_of(key.name) != tag)
                        return;
                    if (Rules::is(stats::is_path) && (part.rest_.empty() || required-- == 0))
                        fail();
                    part.get(value);
                },
                object);
        }
        if (required != 0)
            fail();
    }

private:
    void fail(int error = -EBADMSG) {
        rest_ = {};
        decoding_.error = decoding_.error != 0 ? decoding_.error : error;
    }

    Text take(uint64_t size) {
        if (size > rest_.size)
            fail();
        const Text taken = rest_.first(static_cast<size_t>(size));
        rest_ = rest_.after(taken.size);
        return taken;
    }

    uint64_t number() {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
            const auto byte = static_cast<unsigned char>(*rest_.data++);
            rest_.size--;
            value |= uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80)
                return value;
        }
        fail();
        return 0;
    }

    void get(uint64_t &value) { value = number(); }
    void get(bool &truth) { truth = number() != 0; }
    void get(Text &text) { text = take(rest_.size); }

    void get(int64_t &time_ms) {
        constexpr int64_t latest_ms = int64_t{1} << 50; // so that sums of them cannot overflow
        time_ms = static_cast<int64_t>(number());
        if (time_ms > latest_ms || time_ms < -latest_ms)
            fail();
    }

    void get(double &value) {
        if (const Text bytes = take(sizeof value); !bytes.empty())
            memcpy(&value, bytes.data, sizeof value);
        if (value >= 0 && value <= 0x1p64)
            return;
        fail();
    }

    void get(Sum &sum) {
        get(sum.word[0]);
        get(sum.word[1]);
    }

    void get(Totals &totals) {
        for_each_member(totals, [&](auto &member) { get(member); });
    }

    template <class Item>
    Slice<Item> make_list(Allocator allocator) {
        const uint64_t count = number();
        if (count > rest_.size)
            fail();
        if (count == 0 || decoding_.error != 0)
            return {};
        auto *items = allocator.reserve<Item>(static_cast<size_t>(count));
        if (items == nullptr)
            fail(-ENOMEM);
        return {items, items != nullptr ? static_cast<size_t>(count) : 0};
    }

    void get(Histogram &histogram) {
        const Slice<Bucket> buckets = make_list<Bucket>(decoding_.for_histograms);
        uint64_t unused = 0;
        for (Bucket &bucket : buckets) {
            const uint64_t index = saturating_add(unused, number());
            const uint64_t count = number();
            if (index >= stats::bucket_count || count == 0)
                return fail();
            bucket = {stats::lowest_of(static_cast<unsigned>(index)), count};
            unused = index + 1;
        }
        histogram = buckets;
    }

    template <class Item>
    void get(Slice<const Item> &list) {
        const Slice<Item> items = make_list<Item>(decoding_.allocator);
        for (Item &item : items) {
            Reader(take(number()), decoding_).get(*new (&item) Item());
            if (decoding_.error != 0)
                return;
        }
        list = items;
    }

    Text rest_;
    Decoding &decoding_;
};

template <class Object>
int decode_part(Text part, Object &object, Decoding decoding) {
    const Text body = part.first(part.size - lesser(part.size, word_size));
    if (part.size < word_size || checksum_of(body) != word_at(body.end()))
        return -EBADMSG;
    object = {};
    Reader(body, decoding).get(object);
    return decoding.error;
}

void seal(char *start, char *end) {
    if (end - start >= static_cast<ptrdiff_t>(word_size))
        put_word(end - word_size,
                 checksum_of({start, static_cast<size_t>(end - start) - word_size}));
}

} // namespace

bool Heading::has_taken(Text share) const {
    bool found = false;
    for (const Text name : taken)
        found = found || name == share;
    return found;
}

Text encode(const Figures &figures, Allocator allocator) {
    char *bytes = allocator.reserve<char>(preamble_size + most_bytes(figures.heading) +
                                          most_bytes(figures.snapshot) + 2 * word_size);
    if (bytes == nullptr)
        return {};
    Writer writer{bytes + preamble_size};
    writer.put(figures.heading);
    writer.next += word_size;
    memcpy(bytes, magic.data, word_size);
    put_word(bytes + word_size, static_cast<uint64_t>(writer.next - bytes));
    writer.put(figures.snapshot);
    const size_t size = static_cast<size_t>(writer.next - bytes) + word_size;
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
    return decode_part(bytes.first(size).after(preamble_size), heading, {allocator, allocator});
}

int decode(Text bytes, Figures &figures, Allocator allocator, Allocator for_histograms) {
    if (const int error = decode_heading(bytes, figures.heading, allocator))
        return error;
    return decode_part(bytes.after(heading_size(bytes)), figures.snapshot,
                       {allocator, for_histograms});
}

} // namespace latmet::service
