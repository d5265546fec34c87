// The log-linear histogram. Each power of two is a band of 64 equal buckets, so a bucket's middle
// is within 0.8% of any value in it. Band 0 holds 0 to 63, exactly.
#pragma once

#include "stats/basics.hpp"

namespace latmet::stats {

constexpr unsigned band_bits = 6;
constexpr unsigned band_size = 1U << band_bits;
constexpr unsigned band_count = 64 - band_bits + 1;
constexpr unsigned bucket_count = band_count * band_size;

// The position of the highest bit that is set. `value` must not be 0.
inline unsigned top_bit_of(uint64_t value) {
#if defined(__x86_64__) && !defined(__LZCNT__)
    // The compiler would use bsr, which AMD runs in microcode, so this uses lzcnt. An old processor
    // runs lzcnt as bsr. Scanning the number 1 tells them apart, as 63 or 0, and the xor with that
    // gives the position on both.
    const auto scan = [](uint64_t bits) {
        asm("lzcnt %0, %0" : "+r"(bits) : : "cc");
        return bits;
    };
    asm("lzcnt %0, %0; xor %1, %0" : "+&r"(value) : "r"(scan(1)) : "cc");
    if (value > 63)
        __builtin_unreachable();
    return static_cast<unsigned>(value);
#else
    return 63U ^ static_cast<unsigned>(__builtin_clzll(value));
#endif
}

// The band and the place in it are computed independently, so the processor does both at once.
inline unsigned band_of(uint64_t ns) {
    return top_bit_of(ns | band_size / 2) - (band_bits - 1);
}

inline unsigned place_in_band(uint64_t ns) {
    return static_cast<unsigned>(ns >> (top_bit_of(ns | band_size) - band_bits)) % band_size;
}

inline unsigned bucket_of(uint64_t ns) {
    return band_of(ns) * band_size + place_in_band(ns);
}

constexpr uint64_t lowest_of(unsigned bucket) {
    const unsigned band = bucket / band_size;
    return band == 0 ? bucket : uint64_t{band_size + bucket % band_size} << (band - 1);
}

// The value that stands for the calls in the bucket that holds `ns`.
inline uint64_t middle_of(uint64_t ns) {
    const unsigned bucket = bucket_of(ns);
    const unsigned band = bucket / band_size;
    return lowest_of(bucket) + (band < 2 ? 0 : uint64_t{1} << (band - 2));
}

// The coarse scale is for history, and for rows that are short of memory. From 64 ns on, eight of
// the fine buckets above make one coarse bucket.
constexpr unsigned coarse_step = 8;
constexpr unsigned coarse_bucket_count = band_size + (bucket_count - band_size) / coarse_step;

inline unsigned coarse_bucket_of(uint64_t ns) {
    return ns < band_size ? static_cast<unsigned>(ns)
                          : band_size + (bucket_of(ns) - band_size) / coarse_step;
}

// A snapshot gives a coarse bucket as this fine one, whose middle is within 7% of every value in
// the coarse bucket.
constexpr unsigned fine_bucket_for(unsigned coarse) {
    return coarse < band_size ? coarse : band_size + (coarse - band_size) * coarse_step + 3;
}

constexpr uint64_t lowest_of_coarse(unsigned coarse) {
    return lowest_of(fine_bucket_for(coarse));
}

struct Bucket {
    uint64_t lowest_ns = 0;
    uint64_t count = 0;
};

// The buckets are in ascending order, and none is empty.
using Histogram = Slice<const Bucket>;

uint64_t count_of(Histogram histogram);

// The nearest rank, from 1, of a quantile given in thousandths.
uint64_t rank_of(uint64_t count, unsigned thousandths);

// Both write to `result`, and give the number of buckets written. For a sum, `result` needs room
// for the buckets of both sides. For a difference it needs room for those of `later`, and may be
// `later` itself. A count never falls below zero.
size_t add(Histogram a, Histogram b, Bucket *result);
size_t subtract(Histogram later, Histogram earlier, Bucket *result);

// Puts a histogram on the coarse scale, in place, and gives its new size.
size_t coarsen(Slice<Bucket> histogram);

} // namespace latmet::stats
