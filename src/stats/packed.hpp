// Copies a record together with the text and lists that it points to, so that the copy outlives
// them. A packed record is the struct's own bytes, and then the bytes of each key that is a Text or
// a Slice, in the order of declaration. Keys with the rule `lasting`, and members that are not
// keys, are copied only as part of the struct.
#pragma once

#include "stats/basics.hpp"
#include "stats/function_ref.hpp"
#include "stats/keys.hpp"

namespace latmet::stats {

// Each part of a packed record starts at a multiple of this.
constexpr size_t packed_alignment = 8;

constexpr size_t padded(size_t size) {
    return (size + packed_alignment - 1) / packed_alignment * packed_alignment;
}

// Gets the bytes of a Text or a Slice, and returns where they are to be from now on.
using VisitView = FunctionRef<const void *(const void *data, size_t size)>;

template <class Item>
void visit_view(const Item *&data, size_t count, const VisitView &visit) {
    // A record that is only being read may be in constant memory.
    if (const void *place = visit(data, count * sizeof(Item)); place != data)
        data = static_cast<const Item *>(place);
}

// Visits each Text and Slice in `value`. A list is visited before its items.
template <class Item>
void for_each_view(Slice<const Item> &list, const VisitView &visit);

template <class Value>
void for_each_view(Value &value, const VisitView &visit) {
    if constexpr (__is_same(Value, Text)) {
        visit_view(value.data, value.size, visit);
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
void for_each_view(Slice<const Item> &list, const VisitView &visit) {
    visit_view(list.data, list.size, visit);
    for (const Item &item : list)
        for_each_view(const_cast<Item &>(item), visit);
}

// Calls `put(data, size)` for each part. `put` pads the part to `padded(size)` bytes.
template <class Record>
void pack(const Record &record, FunctionRef<void(const void *data, size_t size)> put) {
    put(&record, sizeof record);
    for_each_view(const_cast<Record &>(record), [&](const void *data, size_t size) {
        put(data, size);
        return data;
    });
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
    for_each_view(record, [&](const void *, size_t size) {
        bytes += padded(size);
        return bytes - padded(size);
    });
    return record;
}

// Points the record's text and lists at copies of them. Returns false if there is no memory, and
// then the record is unchanged.
template <class Record>
bool keep(Record &record, Allocator allocator) {
    Record copy = record;
    bool is_whole = true;
    for_each_view(copy, [&](const void *data, size_t size) -> const void * {
        if (size == 0 || !is_whole)
            return data;
        char *bytes = allocator.reserve<char>(size);
        is_whole = bytes != nullptr;
        return is_whole ? memcpy(bytes, data, size) : data;
    });
    if (is_whole)
        record = copy;
    return is_whole;
}

} // namespace latmet::stats
