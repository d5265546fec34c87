#pragma once

#include "os/atomic.hpp"

namespace latmet::store {

// Fibonacci hashing, which spreads similar keys over a table of 2^bits places.
constexpr size_t place_of(uint32_t key, unsigned bits) {
    return (key * 0x9e3779b1U) >> (32 - bits);
}

// Finds sites, rows or counters by their number or by the hash of their name. Items are numbered
// from 1 in the order that they are added, which leaves 0 for `(other)`. No item is ever removed.
// Readers take no lock, and a writer holds registry_lock.
template <class Item, uint32_t Most>
class NameIndex {
public:
    uint32_t size() const { return size_.load_acquire(); } // pairs with add
    bool is_full() const { return size() == Most; }

    // `number` is from 1 to size().
    Item &operator[](uint32_t number) const { return *items_[number].load_relaxed(); }

    // Returns the item with this hash for which `matches(item)` is true, or null.
    template <class Matches>
    Item *find(uint32_t hash, Matches matches) const {
        for (size_t place = place_of(hash, bits);; place = (place + 1) % places) {
            const uint32_t entry = places_[place].load_acquire(); // pairs with add
            if (entry == 0)
                return nullptr;
            const bool hash_matches = entry >> 16 == hash >> 16;
            const uint32_t number = entry & UINT16_MAX;
            if (hash_matches && matches((*this)[number]))
                return &(*this)[number];
        }
    }

    // Numbers the item and shows it to readers, so it must be complete. The index must not be full.
    void add(Item &item, uint32_t hash) {
        const uint32_t number = size() + 1;
        item.index = number;
        items_[number].store_relaxed(&item);
        size_.store_release(number);
        size_t place = place_of(hash, bits);
        while (places_[place].load_relaxed() != 0)
            place = (place + 1) % places;
        places_[place].store_release(hash >> 16 << 16 | number);
    }

private:
    static_assert(Most <= UINT16_MAX);
    // The hash table is at most half full, so that a search for a missing name ends soon.
    static constexpr unsigned bits = 33 - __builtin_clz(Most);
    static constexpr size_t places = size_t{1} << bits;

    os::Atomic<uint32_t> size_;
    os::Atomic<Item *> items_[Most + 1];
    // An entry has the top 16 bits of the hash, and then the item's number. A free one is 0.
    os::Atomic<uint32_t> places_[places];
};

} // namespace latmet::store
