#pragma once

#include "os/atomic.hpp"

namespace latmet::store {

// Spreads similar keys over a table of 2^bits places.
constexpr size_t place_of(uint32_t key, unsigned bits) {
    return (key * 0x9e3779b1U) >> (32 - bits);
}

// Items by number, in the order that they came, and by hash. It only grows. Readers take no lock,
// and writers hold the registry's. Number 0 is left for `(other)`.
template <class Item, uint32_t Most>
class NameIndex {
public:
    uint32_t size() const { return size_.load_acquire(); } // pairs with add
    bool is_full() const { return size() == Most; }

    // From 1 to size().
    Item &operator[](uint32_t number) const { return *items_[number].load_relaxed(); }

    template <class Matches>
    Item *find(uint32_t hash, Matches matches) const {
        for (size_t place = place_of(hash, bits);; place = (place + 1) % places) {
            const uint32_t entry = places_[place].load_acquire(); // pairs with add
            if (entry == 0)
                return nullptr;
            if (entry >> 16 == hash >> 16 && matches((*this)[entry & UINT16_MAX]))
                return &(*this)[entry & UINT16_MAX];
        }
    }

    // Gives the item its number. It must be complete, and the index not full.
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
    // At most half full, so that a miss stays short.
    static constexpr unsigned bits = 33 - __builtin_clz(Most);
    static constexpr size_t places = size_t{1} << bits;

    os::Atomic<uint32_t> size_;
    os::Atomic<Item *> items_[Most + 1];
    os::Atomic<uint32_t> places_[places]; // the top of the hash, and the number
};

} // namespace latmet::store
