// Gives every key of a struct a value that follows from the key's name. The samples
// tests/samples/every-key-* were encoded from these values, so the values must never change.
#pragma once

#include "stats/snapshot.hpp"

#include <type_traits>

namespace test {

template <class Value>
void fill_every_key(Value &value, const char *name, latmet::Allocator allocator) {
    namespace stats = latmet::stats;
    const uint64_t number = latmet::hash_of(name);
    if constexpr (stats::HasKeys<Value>) {
        stats::for_each_key(
            [&](auto key, auto &member) { fill_every_key(member, key.name, allocator); }, value);
    } else if constexpr (std::is_same_v<Value, stats::Totals>) {
        value = {1, stats::Sum(2), stats::Sum(3), 4, 5, 6.5, 7, stats::Sum(8)};
    } else if constexpr (std::is_same_v<Value, stats::Sum>) {
        value.word[0] = number;
        value.word[1] = 1;
    } else if constexpr (std::is_same_v<Value, stats::Bucket>) {
        value = {stats::lowest_of(stats::bucket_of(number)), 1};
    } else if constexpr (std::is_same_v<Value, latmet::Text>) {
        value = name;
    } else if constexpr (std::is_arithmetic_v<Value>) {
        value = static_cast<Value>(number);
    } else {
        using Item = std::remove_cvref_t<decltype(value[0])>;
        const size_t size = std::is_same_v<Item, latmet::Text> ? 2 : 1;
        auto *items = allocator.make<Item>(size);
        for (size_t i = 0; i < size; i++)
            fill_every_key(items[i], name, allocator);
        value = {items, size};
    }
}

} // namespace test
