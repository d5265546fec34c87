#include "stats/histogram.hpp"

namespace latmet::stats {

uint64_t count_of(Histogram histogram) {
    uint64_t count = 0;
    for (const Bucket &bucket : histogram)
        count = saturating_add(count, bucket.count);
    return count;
}

uint64_t rank_of(uint64_t count, unsigned thousandths) {
    const uint64_t rank = count / 1000 * thousandths + (count % 1000 * thousandths + 999) / 1000;
    return greater<uint64_t>(rank, 1);
}

size_t add(Histogram a, Histogram b, Bucket *result) {
    size_t size = 0;
    size_t next = 0;
    for (Bucket bucket : a) {
        while (next < b.size && b[next].lowest_ns < bucket.lowest_ns)
            result[size++] = b[next++];
        if (next < b.size && b[next].lowest_ns == bucket.lowest_ns)
            bucket.count = saturating_add(bucket.count, b[next++].count);
        result[size++] = bucket;
    }
    while (next < b.size)
        result[size++] = b[next++];
    return size;
}

size_t subtract(Histogram later, Histogram earlier, Bucket *result) {
    size_t size = 0;
    size_t next = 0;
    for (Bucket bucket : later) {
        while (next < earlier.size && earlier[next].lowest_ns < bucket.lowest_ns)
            next++;
        if (next < earlier.size && earlier[next].lowest_ns == bucket.lowest_ns)
            bucket.count = saturating_subtract(bucket.count, earlier[next].count);
        if (bucket.count != 0)
            result[size++] = bucket;
    }
    return size;
}

size_t coarsen(Slice<Bucket> histogram) {
    size_t size = 0;
    for (const Bucket bucket : histogram) {
        const uint64_t lowest_ns = lowest_of_coarse(coarse_bucket_of(bucket.lowest_ns));
        if (size != 0 && histogram[size - 1].lowest_ns == lowest_ns)
            histogram[size - 1].count = saturating_add(histogram[size - 1].count, bucket.count);
        else
            histogram[size++] = {lowest_ns, bucket.count};
    }
    return size;
}

} // namespace latmet::stats
