// Histogram counts that wrap. The tests use 8 bits in place of 32, so that wrapping takes few
// calls.
#include "store/bands.hpp"
#include "store/coarse_histogram.hpp"
#include "support/runner.hpp"

#include <memory>
#include <random>

using namespace latmet;

namespace {

uint64_t count_at(store::DenseHistogram &histogram, unsigned bucket) {
    return histogram.band(bucket / stats::band_size)[bucket % stats::band_size];
}

using Narrow = store::BasicBands<uint8_t>;

uint64_t count_in(const Narrow &bands, uint64_t ns) {
    static Narrow::Copy copy;
    static store::DenseHistogram histogram;
    histogram.clear();
    bands.copy_to(copy);
    copy.add_to(histogram);
    return count_at(histogram, stats::bucket_of(ns));
}

} // namespace

TEST(a_bucket_is_exact_after_each_call_however_often_it_wraps) {
    const uint64_t durations[] = {5, 1000, 1016, 3 * second};
    uint64_t expected[4] = {};
    Narrow bands;
    std::mt19937 random(1);
    for (unsigned call = 1; call <= 5000; call++) {
        const size_t which = random() % 8 % 5 % 4;
        ck_assert(bands.make_ready(durations[which], os::Need::speed));
        bands.add(durations[which]);
        if (call % Narrow::quarter == 0)
            bands.carry();
        ck_assert_uint_eq(count_in(bands, durations[which]), ++expected[which]);
    }
    ck_assert_uint_gt(expected[3], 512);
}

TEST(a_band_with_no_memory_to_carry_into_takes_no_more_calls_and_loses_none) {
    Narrow bands;
    ck_assert(bands.make_ready(1000, os::Need::speed));
    os::set_memory_cap(1);
    uint64_t taken = 0;
    while (taken < 1000 && bands.make_ready(1000, os::Need::speed)) {
        bands.add(1000);
        if (++taken % Narrow::quarter == 0)
            bands.carry();
    }
    ck_assert_uint_eq(taken, Narrow::quarter);
    ck_assert_uint_eq(count_in(bands, 1000), taken);
}

TEST(a_coarse_bucket_carries_and_says_when_it_cannot) {
    const auto coarse = std::make_unique<store::BasicCoarseHistogram<uint8_t>>();
    for (int call = 0; call < 70000; call++)
        ck_assert(coarse->add(100));
    const auto histogram = std::make_unique<store::DenseHistogram>();
    coarse->add_to(*histogram);
    ck_assert_uint_eq(count_at(*histogram, stats::fine_bucket_for(100)), 70000);

    os::set_memory_cap(1);
    const auto starved = std::make_unique<store::BasicCoarseHistogram<uint8_t>>();
    for (int call = 0; call < 255; call++)
        ck_assert(starved->add(0));
    ck_assert(!starved->add(0));
}

TEST(the_coarse_scale_is_within_seven_percent_at_both_ends_of_every_bucket) {
    for (unsigned bucket = 1; bucket < stats::bucket_count; bucket++) {
        for (const uint64_t ns : {stats::lowest_of(bucket), stats::lowest_of(bucket + 1) - 1}) {
            const auto shown = static_cast<double>(
                stats::middle_of(stats::lowest_of_coarse(stats::coarse_bucket_of(ns))));
            ck_assert_double_eq_tol(shown / static_cast<double>(ns), 1, 0.07);
        }
    }
}
