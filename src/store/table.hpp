#pragma once

#include "os/memory.hpp"

namespace latmet::store {

// A growing array of one thread's items, indexed by the number of a row, a counter or a latency
// timer. Only that thread uses it.
template <class T>
class Table {
public:
    T *find(uint32_t index) const {
        return __builtin_expect(index < size_, 1) ? entries_[index].item : nullptr;
    }

    // Makes the item for `index`, which must have none yet. Returns null if there is no memory.
    T *make(uint32_t index) {
        if (index >= size_ && !grow(index))
            return nullptr;
        return entries_[index].item = os::run_memory.make<T>(os::Need::speed);
    }

private:
    struct Entry {
        T *item;
    };

    // An arena cannot free the old array. Doubling keeps all such waste below the new array's size.
    bool grow(uint32_t index) {
        uint32_t size = greater<uint32_t>(size_, 8);
        while (size <= index)
            size *= 2;
        auto *entries =
            static_cast<Entry *>(os::run_memory.allocate(size * sizeof(Entry), os::Need::speed));
        if (entries == nullptr)
            return false;
        for (uint32_t i = 0; i < size_; i++)
            entries[i] = entries_[i];
        entries_ = entries;
        size_ = size;
        return true;
    }

    Entry *entries_ = nullptr;
    uint32_t size_ = 0;
};

} // namespace latmet::store
