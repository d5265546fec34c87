#pragma once

#include "stats/histogram.hpp"

namespace latmet::store {

// Calls `visit(band)` for each set bit, lowest first.
template <class Visit>
void for_each_band(uint64_t bands, Visit visit) {
    for (; bands != 0; bands &= bands - 1)
        visit(static_cast<unsigned>(__builtin_ctzll(bands)));
}

// The histogram in which a reader adds up the others. It is large, so it zeroes each band only when
// that is first used. Call `clear` before anything else.
class DenseHistogram {
public:
    using Band = uint64_t[stats::band_size];

    void clear() { used_ = 0; }
    uint64_t used() const { return used_; }

    Band &band(unsigned number) {
        if ((used_ >> number & 1) == 0)
            memset(counts_[number], 0, sizeof(Band));
        used_ |= uint64_t{1} << number;
        return counts_[number];
    }

    void add(unsigned bucket, uint64_t count) {
        band(bucket / stats::band_size)[bucket % stats::band_size] += count;
    }

    // Lists the buckets that have calls. `buckets` must have room for stats::bucket_count.
    stats::Histogram list(stats::Bucket *buckets) const {
        size_t size = 0;
        for_each_band(used_, [&](unsigned number) {
            for (unsigned i = 0; i < stats::band_size; i++) {
                if (const uint64_t count = counts_[number][i])
                    buckets[size++] = {stats::lowest_of(number * stats::band_size + i), count};
            }
        });
        return {buckets, size};
    }

private:
    uint64_t used_; // a bit for each band that has been zeroed
    Band counts_[stats::band_count];
};

} // namespace latmet::store
