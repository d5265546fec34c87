#pragma once

#include "os/atomic.hpp"

namespace latmet::store {

// Fibonacci hashing, which spreads similar keys over a table of 2^bits places.
constexpr size_t place_of(uint32_t key, unsigned bits) {
    return (key * 0x9e3779b1U) >> (32 - bits);
}

// A hash table of up to `Most` numbers from 1 to 65,535, with one writer and any number of readers.
template <uint32_t Most>
class NumberTable {
public:
    // Returns the number with this hash for which `matches(number)` is true, or 0.
    template <class Matches>
    uint32_t find(uint32_t hash, Matches matches) const {
        for (size_t place = place_of(hash, bits);; place = (place + 1) % places) {
            const uint32_t entry = places_[place].load_acquire(); // pairs with add
            const bool hash_matches = entry >> 16 == hash >> 16;
            const uint32_t number = entry & UINT16_MAX;
            if (number == 0 || (hash_matches && matches(number)))
                return number;
        }
    }

    void add(uint32_t number, uint32_t hash) {
        size_t place = place_of(hash, bits);
        while (places_[place].load_relaxed() != 0)
            place = (place + 1) % places;
        places_[place].store_release(hash >> 16 << 16 | number);
    }

private:
    // The table is at most half full, so that a search for a missing name ends soon.
    static constexpr unsigned bits = 33 - __builtin_clz(Most);
    static constexpr size_t places = size_t{1} << bits;

    // An entry has the top 16 bits of the hash, and then the number. A free one is 0.
    os::Atomic<uint32_t> places_[places];
};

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
        const auto is_wanted = [&](uint32_t number) { return matches((*this)[number]); };
        uint32_t number = first_numbers_.find(hash, is_wanted);
        if (number == 0 && size() > first_count)
            number = later_numbers_.find(hash, is_wanted);
        return number != 0 ? &(*this)[number] : nullptr;
    }

    // Numbers the item and shows it to readers, so it must be complete. The index must not be full.
    void add(Item &item, uint32_t hash) {
        const uint32_t number = size() + 1;
        item.index = number;
        items_[number].store_relaxed(&item);
        size_.store_release(number);
        if (number <= first_count)
            first_numbers_.add(number, hash);
        else
            later_numbers_.add(number, hash);
    }

private:
    static_assert(Most <= UINT16_MAX);
    // The first items have a table of 4 KiB to themselves. In the large table, nearly every one of
    // them would make another page resident.
    static constexpr uint32_t first_count = 511;

    os::Atomic<uint32_t> size_;
    NumberTable<first_count> first_numbers_;
    os::Atomic<Item *> items_[Most + 1];
    NumberTable<Most> later_numbers_;
};

} // namespace latmet::store
