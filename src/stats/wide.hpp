// Unsigned integers of several words, since 32-bit targets have no __int128.
#pragma once

#include "stats/basics.hpp"

namespace latmet::stats {

template <size_t Words>
struct Wide {
    uint64_t word[Words] = {}; // least significant first

    constexpr Wide() = default;
    constexpr Wide(uint64_t value) : word{value} {}

    template <size_t Fewer>
    constexpr Wide &operator+=(const Wide<Fewer> &other) {
        static_assert(Fewer <= Words);
        for (size_t i = 0; i < Fewer; i++)
            add_at(i, other.word[i]);
        return *this;
    }

    constexpr Wide &operator+=(uint64_t value) {
        add_at(0, value);
        return *this;
    }

    constexpr void add_at(size_t index, uint64_t value) {
        for (; index < Words && value != 0; index++)
            value = __builtin_add_overflow(word[index], value, &word[index]) ? 1 : 0;
    }

    // A negative difference gives zero.
    friend constexpr Wide operator-(Wide a, const Wide &b) {
        bool borrow = false;
        for (size_t i = 0; i < Words; i++) {
            const bool first = __builtin_sub_overflow(a.word[i], b.word[i], &a.word[i]);
            borrow = __builtin_sub_overflow(a.word[i], uint64_t{borrow}, &a.word[i]) || first;
        }
        return borrow ? Wide() : a;
    }

    // This is written out because GCC 10's default would compare the arrays' addresses.
    friend constexpr bool operator==(const Wide &a, const Wide &b) {
        uint64_t differences = 0;
        for (size_t i = 0; i < Words; i++)
            differences |= a.word[i] ^ b.word[i];
        return differences == 0;
    }

    constexpr bool fits_one_word() const { return *this == Wide(word[0]); }
    constexpr uint64_t saturated() const { return fits_one_word() ? word[0] : UINT64_MAX; }

    constexpr double to_double() const {
        double value = 0;
        for (size_t i = Words; i-- > 0;)
            value = value * 0x1p64 + static_cast<double>(word[i]);
        return value;
    }

    // Divides in place and gives the remainder.
    constexpr uint32_t divide(uint32_t divisor) {
        uint64_t remainder = 0;
        for (size_t i = Words; i-- > 0;) {
            const uint64_t high = remainder << 32 | word[i] >> 32;
            const uint64_t low = (high % divisor) << 32 | (word[i] & UINT32_MAX);
            word[i] = (high / divisor) << 32 | low / divisor;
            remainder = low % divisor;
        }
        return static_cast<uint32_t>(remainder);
    }
};

// A sum of nanoseconds that does not wrap.
using Sum = Wide<2>;

constexpr Wide<2> multiply(uint64_t a, uint64_t b) {
    const uint64_t halves[2][2] = {{a & UINT32_MAX, a >> 32}, {b & UINT32_MAX, b >> 32}};
    Wide<2> product(halves[0][0] * halves[1][0]);
    product.word[1] = halves[0][1] * halves[1][1];
    const uint64_t middles[] = {halves[0][0] * halves[1][1], halves[0][1] * halves[1][0]};
    for (const uint64_t middle : middles) {
        product.add_at(0, middle << 32);
        product.add_at(1, middle >> 32);
    }
    return product;
}

template <size_t A, size_t B>
constexpr Wide<A + B> multiply(const Wide<A> &a, const Wide<B> &b) {
    Wide<A + B> product;
    for (size_t i = 0; i < A; i++) {
        for (size_t j = 0; j < B; j++) {
            const Wide<2> part = multiply(a.word[i], b.word[j]);
            product.add_at(i + j, part.word[0]);
            product.add_at(i + j + 1, part.word[1]);
        }
    }
    return product;
}

} // namespace latmet::stats
