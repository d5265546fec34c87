#pragma once

#include "stats/basics.hpp"

namespace latmet::stats {

// Heapsort. It does not recurse, since a host's stack may be small, and unlike glibc's qsort it
// never calls malloc.
template <class T, class Before>
void sort(Slice<T> items, Before before) {
    const auto moved = [](T &item) -> T && { return static_cast<T &&>(item); };
    // Puts `item` into the heap of the first `size` items, whose place `hole` is vacant.
    const auto sift_down = [&](T &item, size_t hole, size_t size) {
        for (size_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
            if (child + 1 < size && before(items[child], items[child + 1]))
                child++;
            if (!before(item, items[child]))
                break;
            items[hole] = moved(items[child]);
            hole = child;
        }
        items[hole] = moved(item);
    };
    for (size_t parent = items.size / 2; parent-- > 0;) {
        T item = moved(items[parent]);
        sift_down(item, parent, items.size);
    }
    for (size_t size = items.size; size-- > 1;) {
        T item = moved(items[size]);
        items[size] = moved(items[0]);
        sift_down(item, 0, size);
    }
}

// The position of the first of the sorted items that does not come before `wanted`.
template <class T, class Before>
size_t lower_bound(Slice<T> items, const T &wanted, Before before) {
    size_t low = 0;
    for (size_t high = items.size; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (before(items[middle], wanted))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

} // namespace latmet::stats
