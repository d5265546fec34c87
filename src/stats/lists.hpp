// One interface to both kinds of list and string in a snapshot, so that one arithmetic serves both.
// The library has Slice and Text, which point into an arena. The command has std::vector and
// std::string.
#pragma once

#include "stats/basics.hpp"

namespace latmet::stats {

template <class Container>
concept OwnsMemory = requires(Container &container) {
    container.resize(0);
};

inline Text as_text(Text text) {
    return text;
}

Text as_text(const OwnsMemory auto &text) {
    return {text.data(), text.size()};
}

template <class Item>
Slice<const Item> items_of(Slice<const Item> list) {
    return list;
}

template <OwnsMemory List>
Slice<const typename List::value_type> items_of(const List &list) {
    return {list.data(), list.size()};
}

// Only for a list whose memory is the caller's own, as in a sum or a freshly decoded snapshot.
template <class Item>
Slice<Item> writable(Slice<const Item> list) {
    return {const_cast<Item *>(list.data), list.size};
}

template <OwnsMemory List>
Slice<typename List::value_type> writable(List &list) {
    return {list.data(), list.size()};
}

// A Slice that `resize` has grown has at least this capacity, so none needs to be stored.
constexpr size_t capacity_for(size_t size) {
    size_t capacity = size != 0 ? 8 : 0;
    while (capacity < size)
        capacity *= 2;
    return capacity;
}

// Gives false, with the list unchanged, if there is no memory. Any Slice may shrink, but only one
// that began empty may grow.
template <class Item>
bool resize(Slice<const Item> &list, size_t size, Allocator allocator) {
    if (size > capacity_for(list.size)) {
        Item *items = allocator.reserve<Item>(capacity_for(size));
        if (items == nullptr)
            return false;
        for (size_t i = 0; i < list.size; i++)
            new (items + i) Item(list[i]);
        list.data = items;
    }
    for (size_t i = list.size; i < size; i++)
        new (writable(list).data + i) Item();
    list.size = size;
    return true;
}

bool resize(OwnsMemory auto &list, size_t size, Allocator /*allocator*/) {
    list.resize(size);
    return true;
}

// A hash table that finds a row by its path, in a list that only grows.
class PathIndex {
public:
    // Gives the row's position, or the size of the list if no row has the path.
    template <class Row>
    size_t find(Slice<const Row> rows, Text path) const {
        for (size_t slot = hash_of(path); !slots_.empty(); slot++) {
            const size_t number = slots_[slot & (slots_.size - 1)];
            if (number == 0)
                break;
            if (as_text(rows[number - 1].path) == path)
                return number - 1;
        }
        return rows.size;
    }

    // Takes in the rows that were appended since the last call. Gives false if there is no memory.
    template <class Row>
    bool update(Slice<const Row> rows, Allocator allocator) {
        if (2 * rows.size > slots_.size) {
            const size_t size = capacity_for(4 * rows.size);
            auto *slots = allocator.make<uint32_t>(size);
            if (slots == nullptr)
                return false;
            slots_ = {slots, size};
            indexed_ = 0;
        }
        while (indexed_ < rows.size) {
            size_t slot = hash_of(as_text(rows[indexed_].path));
            while (slots_[slot & (slots_.size - 1)] != 0)
                slot++;
            slots_[slot & (slots_.size - 1)] = static_cast<uint32_t>(++indexed_);
        }
        return true;
    }

private:
    Slice<uint32_t> slots_; // a row's position plus one, or 0 for a free slot
    size_t indexed_ = 0;
};

} // namespace latmet::stats
