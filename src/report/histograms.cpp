#include "report/histograms.hpp"

#include "stats/lists.hpp"

namespace latmet::report {
namespace {

using stats::Bucket;
using stats::Histogram;

bool keep(Histogram histogram, Histogram &kept, Allocator allocator) {
    auto *buckets = allocator.reserve<Bucket>(histogram.size);
    if (buckets == nullptr)
        return false;
    memcpy(buckets, histogram.data, histogram.size * sizeof(Bucket));
    kept = {buckets, histogram.size};
    return true;
}

// Thins a histogram in place to at most `wanted` calls, and keeps its shape.
Histogram thin(Slice<Bucket> buckets, uint64_t wanted) {
    uint64_t offered = stats::count_of({buckets.data, buckets.size});
    size_t size = 0;
    for (const Bucket bucket : buckets) {
        const double share = static_cast<double>(wanted) / static_cast<double>(offered);
        const uint64_t fair = rounded(share * static_cast<double>(bucket.count));
        offered -= bucket.count;
        const uint64_t least = saturating_subtract(wanted, offered);
        const uint64_t taken = lesser(greater(fair, least), lesser(bucket.count, wanted));
        wanted -= taken;
        if (taken != 0)
            buckets[size++] = {bucket.lowest_ns, taken};
    }
    return {buckets.data, size};
}

// Returns `wanted` of the calls that are in `later` and not in `earlier`. It overwrites `later`.
Histogram draw_new_calls(Histogram later, Histogram earlier, uint64_t wanted) {
    Bucket *buckets = writable(later).data;
    return thin({buckets, stats::subtract(later, earlier, buckets)}, wanted);
}

} // namespace

bool HistogramReader::read(store::Row &row, stats::Timer &timer) const {
    const auto keep_sum = [&](Histogram &kept) { return keep(room.list(), kept, allocator); };
    bool is_complete = true;
    timer.percentile_error =
        row.read_histogram(room, [&] { is_complete = keep_sum(timer.failed.histogram); });
    return is_complete && keep_sum(timer.histogram);
}

bool HistogramReader::catch_up(store::Row &row, stats::Timer &timer) const {
    const auto missing_from = [](Histogram histogram, uint64_t count) {
        return saturating_subtract(count, stats::count_of(histogram));
    };
    if (timer.totals.count == 0)
        timer.histogram = timer.failed.histogram = {};
    if (missing_from(timer.histogram, timer.totals.count) == 0)
        return true;
    stats::Timer later;
    if (!read(row, later))
        return false;
    timer.percentile_error = later.percentile_error;
    const auto add = [&](Histogram &sum, Histogram part) {
        return keep({room.buckets, stats::add(sum, part, room.buckets)}, sum, allocator);
    };

    // The failed calls and the others are drawn apart, so that the first stay a part of the whole.
    const auto without_failed = [](const stats::Timer &each) -> Histogram {
        Bucket *buckets = writable(each.histogram).data;
        return {buckets, stats::subtract(each.histogram, each.failed.histogram, buckets)};
    };
    timer.histogram = without_failed(timer);
    const Histogram later_others = without_failed(later);
    Histogram &failed = timer.failed.histogram;
    if (!add(failed, draw_new_calls(later.failed.histogram, failed,
                                    missing_from(failed, timer.failed.count))))
        return false;
    const uint64_t other_count = saturating_subtract(timer.totals.count, stats::count_of(failed));
    const Histogram new_others =
        draw_new_calls(later_others, timer.histogram, missing_from(timer.histogram, other_count));
    return add(timer.histogram, new_others) && add(timer.histogram, failed);
}

} // namespace latmet::report
