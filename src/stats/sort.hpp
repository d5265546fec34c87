#pragma once

#include "stats/basics.hpp"

namespace latmet::stats {

// Heapsort: no recursion for small stacks, and no malloc, which glibc's qsort calls.
template <class T, class Before>
void sort(Slice<T> items, Before before) {
    const auto exchange = [&](size_t a, size_t b) {
        const T held = items[a];
        items[a] = items[b];
        items[b] = held;
    };
    const auto sift_down = [&](size_t parent, size_t size) {
        for (size_t child = 2 * parent + 1; child < size; parent = child, child = 2 * parent + 1) {
            if (child + 1 < size && before(items[child], items[child + 1]))
                child++;
            if (!before(items[parent], items[child]))
                return;
            exchange(parent, child);
        }
    };
    for (size_t parent = items.size / 2; parent-- > 0;)
        sift_down(parent, items.size);
    for (size_t size = items.size; size-- > 1;) {
        exchange(0, size);
        sift_down(0, size);
    }
}

} // namespace latmet::stats
