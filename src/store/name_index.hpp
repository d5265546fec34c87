#pragma once

#include "os/memory.hpp"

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

    // `number` is from 1 to size().
    Item &operator[](uint32_t number) const {
        return *table_.load_acquire()->entries[number].item; // pairs with make_room
    }

    // Returns the item with this hash for which `matches(item)` is true, or null.
    template <class Matches>
    Item *find(uint32_t hash, Matches matches) const {
        const Table *table = table_.load_acquire(); // pairs with make_room
        if (table == nullptr)
            return nullptr;
        for (size_t place = place_of(hash, table->bits);; place = table->after(place)) {
            const uint16_t number = table->places[place].load_acquire(); // pairs with Table::list
            if (number == 0)
                return nullptr;
            const Entry &entry = table->entries[number];
            if (entry.hash == hash && matches(*entry.item))
                return entry.item;
        }
    }

    // Makes room for one more item. Returns false if there is no memory. The callers' quotas keep
    // to `Most`, but a fork can come between adding an item and spending its quota.
    bool make_room() {
        const Table *old = table_.load_relaxed();
        if (size() == Most)
            return false;
        if (old != nullptr && size() + 1 < entry_count(old->bits))
            return true;
        Table *table = make_table(old != nullptr ? old->bits + 1 : first_bits);
        if (table == nullptr)
            return false;
        for (uint32_t number = 1; old != nullptr && number <= size(); number++) {
            table->entries[number] = old->entries[number];
            table->list(number);
        }
        table_.store_release(table);
        return true;
    }

    // Numbers the item and shows it to readers, so it must be complete. Call make_room first.
    void add(Item &item, uint32_t hash) {
        Table &table = *table_.load_relaxed();
        const uint32_t number = size() + 1;
        item.index = number;
        table.entries[number] = {&item, hash};
        size_.store_release(number);
        table.list(number);
    }

private:
    static_assert(Most <= UINT16_MAX);
    static constexpr unsigned first_bits = 8; // the first table fits a page

    struct Entry {
        Item *item;
        uint32_t hash;
    };

    // A full table is copied to one of twice the size. It stays mapped, for those still reading it.
    struct Table {
        unsigned bits;
        Entry *entries;               // by number
        os::Atomic<uint16_t> *places; // 2^bits numbers, by hash; a free place is 0

        size_t after(size_t place) const { return (place + 1) % (size_t{1} << bits); }

        void list(uint32_t number) {
            size_t place = place_of(entries[number].hash, bits);
            while (places[place].load_relaxed() != 0)
                place = after(place);
            places[place].store_release(static_cast<uint16_t>(number));
        }
    };

    // At most half of the places are taken, so that a search for a missing name ends soon.
    static constexpr size_t entry_count(unsigned bits) { return size_t{1} << (bits - 1); }

    static Table *make_table(unsigned bits) {
        const size_t size =
            sizeof(Table) + entry_count(bits) * sizeof(Entry) + (sizeof(uint16_t) << bits);
        auto *table = static_cast<Table *>(os::map_for_good(size));
        if (table == nullptr)
            return nullptr;
        auto *entries = reinterpret_cast<Entry *>(table + 1);
        auto *places = reinterpret_cast<os::Atomic<uint16_t> *>(entries + entry_count(bits));
        return new (table) Table{bits, entries, places};
    }

    os::Atomic<uint32_t> size_;
    os::Atomic<Table *> table_;
};

} // namespace latmet::store
