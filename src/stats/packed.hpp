// Copies a record together with the text and lists that it points to, so that the copy outlives
// them. A packed record is the struct's own bytes, and then the bytes of each key that is a Text or
// a Slice, in the order of declaration. Keys with the rule `lasting`, and members that are not
// keys, are copied only as part of the struct.
#pragma once

#include "stats/basics.hpp"
#include "stats/keys.hpp"

namespace latmet::stats {

// Each part of a packed record starts at a multiple of this.
constexpr size_t packed_alignment = 8;

constexpr size_t padded(size_t size) {
    return (size + packed_alignment - 1) / packed_alignment * packed_alignment;
}

// Calls `visit(data, size_in_bytes)` for each Text and Slice in `value`. A list is visited before
// its items, so `visit` may point `data` at a copy of them.
template <class Item>
void for_each_view(Slice<const Item> &list, auto &visit);

template <class Value>
void for_each_view(Value &value, auto &visit) {
    if constexpr (__is_same(Value, Text)) {
        visit(value.data, value.size);
    } else if constexpr (HasKeys<Value>) {
        for_each_key(
            [&]<class Rules>(Rules, auto &member) {
                if constexpr (!Rules::is(lasting))
                    for_each_view(member, visit);
            },
            value);
    }
}

template <class Item>
void for_each_view(Slice<const Item> &list, auto &visit) {
    visit(list.data, list.size * sizeof(Item));
    for (const Item &item : list)
        for_each_view(const_cast<Item &>(item), visit);
}

// Calls `put(data, size)` for each part. `put` pads the part to `padded(size)` bytes.
template <class Record>
void pack(const Record &record, auto put) {
    put(&record, sizeof record);
    for_each_view(const_cast<Record &>(record), put);
}

template <class Record>
size_t packed_size(const Record &record) {
    size_t total = 0;
    pack(record, [&](const void *, size_t size) { total += padded(size); });
    return total;
}

// Makes a packed record usable where it lies, and moves `bytes` past it.
template <class Record>
Record &unpack(char *&bytes) {
    auto &record = *reinterpret_cast<Record *>(bytes);
    bytes += padded(sizeof record);
    const auto point_at_copy = [&]<class Item>(const Item *&data, size_t size) {
        data = reinterpret_cast<const Item *>(bytes);
        bytes += padded(size);
    };
    for_each_view(record, point_at_copy);
    return record;
}

// Points the record's text and lists at copies of them. Returns false if there is no memory, and
// then the record is unchanged.
template <class Record>
bool keep(Record &record, Allocator allocator) {
    Record copy = record;
    bool is_whole = true;
    const auto point_at_copy = [&]<class Item>(const Item *&data, size_t size) {
        if (size == 0 || !is_whole)
            return;
        char *bytes = allocator.reserve<char>(size);
        is_whole = bytes != nullptr;
        if (is_whole)
            data = static_cast<const Item *>(memcpy(bytes, data, size));
    };
    for_each_view(copy, point_at_copy);
    if (is_whole)
        record = copy;
    return is_whole;
}

} // namespace latmet::stats
