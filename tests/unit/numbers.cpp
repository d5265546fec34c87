#include "format/numbers.hpp"

#include "support/runner.hpp"
#include "unit/written.hpp"

#include <cmath>
#include <random>

using namespace latmet;
using namespace latmet::format;
using test::written;

TEST(whole_numbers_are_written_in_full_past_64_bits) {
    ASSERT_TEXT(written(Whole{0}), "0");
    ASSERT_TEXT(written(Whole{7, 3}), "007");
    ASSERT_TEXT(written(Whole{1000}), "1000");
    ASSERT_TEXT(written(Whole{UINT64_MAX}), "18446744073709551615");
    ASSERT_TEXT(written(Whole{stats::multiply(UINT64_MAX, UINT64_MAX)}),
                "340282366920938463426481119284349108225");
}

TEST(pairs_are_right_at_every_length) {
    for (uint64_t power = 1; power <= 100 * second; power *= 10) {
        for (const uint64_t value : {power - 1, power, power + 1, 4 * power + 7}) {
            const std::string digits = std::to_string(value);
            ASSERT_TEXT(written(Pair{value, 5}), std::string("[").append(digits).append(",5]"));
            ASSERT_TEXT(written(Pair{0, value}), std::string("[0,").append(digits).append("]"));
        }
    }
}

TEST(fractions_are_exact) {
    ASSERT_TEXT(written(Fixed{5, 3}), "0.005");
    ASSERT_TEXT(written(Fixed{2000000, 3}), "2000.000");
    ASSERT_TEXT(written(Seconds{2500}), "0.0000025");
    ASSERT_TEXT(written(Seconds{100 * second}), "100");
}

TEST(precise_numbers_read_back_unchanged) {
    ASSERT_TEXT(written(Precise{0}), "0");
    ASSERT_TEXT(written(Precise{0.5}), "0.5");
    ASSERT_TEXT(written(Precise{1e9}), "1000000000");
    std::mt19937_64 random(1);
    for (int i = 0; i < 2000; i++) {
        const double value = std::exp(std::uniform_real_distribution(-30.0, 45.0)(random));
        ck_assert(std::stod(written(Precise{value})) == value);
    }
}

TEST(readable_durations_have_three_digits_and_a_unit) {
    ASSERT_TEXT(written(Readable{0}), "0 ns");
    ASSERT_TEXT(written(Readable{682e3}), "682 µs");
    ASSERT_TEXT(written(Readable{999.6e3}), "1.00 ms");
    ASSERT_TEXT(written(Readable{9.999e6}), "10.0 ms");
    ASSERT_TEXT(written(Readable{77.2e6}), "77.2 ms");
    ASSERT_TEXT(written(Readable{150e9}), "2.50 min");
    ASSERT_TEXT(written(Readable{30 * 86400e9}), "30.0 d");
}

TEST(times_follow_the_calendar) {
    ASSERT_TEXT(written(UtcTime{0}), "1970-01-01T00:00:00.000Z");
    ASSERT_TEXT(written(UtcTime{1709251199999}), "2024-02-29T23:59:59.999Z");
    ASSERT_TEXT(written(UtcTime{4107542400000}), "2100-03-01T00:00:00.000Z");
}
