#include "service/format.hpp"

#include "stats/lists.hpp"

#include <endian.h>
#include <errno.h>

namespace latmet::service {
namespace {

using stats::Bucket;
using stats::HasKeys;
using stats::Histogram;
using stats::Sum;
using stats::Totals;

constexpr Text magic = "latmet\001";
constexpr char format_version = '1';
constexpr size_t word_size = 8;
constexpr size_t max_number_size = 10;

uint64_t word_at(const char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

void put_word(char *place, uint64_t word) {
    word = htole64(word);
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

// This stops compiling if Totals gains a member, which would change the layout of every file.
void for_each_member(auto &totals, auto visit) {
    auto &[count, total_ns, self_ns, min_ns, max_ns, stddev_ns, slow_count, slow_ns] = totals;
    [&](auto &...members) { (visit(members), ...); }(count, total_ns, self_ns, min_ns, max_ns,
                                                     stddev_ns, slow_count, slow_ns);
}

template <class Value>
bool is_initial(const Value &value, const Value &initial) {
    if constexpr (__is_same(Value, stats::Exemplar))
        return value.empty();
    else if constexpr (HasKeys<Value> || __is_same(Value, Totals))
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

struct Decoding {
    Allocator allocator;
    Allocator for_histograms;
    int error = 0;
};

// Reads one value. A fault empties the rest of its bytes, which ends every loop.
class Reader {
public:
    Reader(Text bytes, Decoding &decoding) : rest_(bytes), decoding_(decoding) {}

    template <HasKeys Object>
    void get(Object &object) {
        size_t paths_wanted = 0;
        stats::for_each_key(
            [&]<class Rules>(Rules, auto &) { paths_wanted += Rules::is(stats::is_path) ? 1 : 0; },
            object);
        while (!rest_.empty() && decoding_.error == 0) {
            const Text entry = rest_;
            const Text tag_bytes = take(2);
            Reader part(take(number()), decoding_);
            if (decoding_.error != 0)
                return;
            const unsigned tag = static_cast<unsigned char>(tag_bytes[0]) |
                                 unsigned{static_cast<unsigned char>(tag_bytes[1])} << 8;
            stats::for_each_key(
                [&]<class Rules>(Rules key, auto &value) {
                    if (tag_of(key.hash) != tag)
                        return;
                    if (Rules::is(stats::is_path) && (part.rest_.empty() || paths_wanted-- == 0))
                        fail();
                    part.get_key<Rules::is(stats::summed | stats::gauge),
                                 Rules::is(stats::largest)>(value);
                },
                object);
            if (!part.has_been_read_)
                keep(entry.first(entry.size - rest_.size), object.unknown_keys);
        }
        if (paths_wanted != 0)
            fail();
    }

private:
    // A number that an older compactor did not know comes once for each part of its sum.
    template <bool IsAdded, bool IsLargest, class Value>
    [[gnu::noinline]] void get_key(Value &value) {
        has_been_read_ = true;
        constexpr bool is_number = __is_same(Value, uint64_t);
        if constexpr (is_number && IsAdded) {
            value = saturating_add(value, number());
        } else if constexpr (is_number && IsLargest) {
            value = greater(value, number());
        } else if constexpr (__is_same(Value, Sum) && IsAdded) {
            Sum more;
            get(more);
            value += more;
        } else {
            get(value);
        }
    }

    void keep(Text entry, Slice<const char> &unknown_keys) {
        const size_t size = unknown_keys.size;
        if (!stats::resize(unknown_keys, size + entry.size, decoding_.allocator))
            return fail(-ENOMEM);
        memcpy(stats::writable(unknown_keys).data + size, entry.data, entry.size);
    }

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
        if (const Text bytes = take(word_size); bytes.size == word_size)
            value = bit_cast<double>(word_at(bytes.data));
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
    bool has_been_read_ = false;
};

bool ends_in_checksum(Text part) {
    return part.size >= word_size &&
           checksum_of(part.first(part.size - word_size)) == word_at(part.end() - word_size);
}

template <class Object>
int decode_part(Text part, Object &object, Decoding decoding) {
    if (!ends_in_checksum(part))
        return -EBADMSG;
    object = {};
    Reader(part.first(part.size - word_size), decoding).get(object);
    return decoding.error;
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
    char *bytes = allocator.reserve<char>(preamble_size + most_bytes(figures.heading) +
                                          most_bytes(figures.snapshot) + 2 * word_size);
    if (bytes == nullptr)
        return {};
    Writer writer{bytes + preamble_size};
    writer.put(figures.heading);
    writer.next += word_size;
    memcpy(bytes, magic.data, magic.size);
    bytes[magic.size] = format_version;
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
    if (bytes[magic.size] != format_version)
        return ends_in_checksum(bytes.first(size)) ? -EPROTONOSUPPORT : -EBADMSG;
    return decode_part(bytes.first(size).after(preamble_size), heading, {allocator, allocator});
}

int decode(Text bytes, Figures &figures, Allocator allocator, Allocator for_histograms) {
    if (const int error = decode_heading(bytes, figures.heading, allocator))
        return error;
    return decode_part(bytes.after(heading_size(bytes)), figures.snapshot,
                       {allocator, for_histograms});
}

} // namespace latmet::service
