#include "service/values.hpp"
#include "stats/lists.hpp"

#include <errno.h>

namespace latmet::service {
namespace {

using stats::Bucket;
using stats::HasKeys;
using stats::Histogram;
using stats::Sum;
using stats::Totals;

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

template <class Object>
int read_object(Text bytes, Object &object, Decoding decoding) {
    object = {};
    Reader(bytes, decoding).get(object);
    return decoding.error;
}

} // namespace

int get_object(Text bytes, Heading &heading, Allocator allocator) {
    return read_object(bytes, heading, {allocator, allocator});
}

int get_object(Text bytes, stats::Snapshot &snapshot, Allocator allocator,
               Allocator for_histograms) {
    return read_object(bytes, snapshot, {allocator, for_histograms});
}

} // namespace latmet::service
