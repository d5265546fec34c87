#include "os/cycle_counter.hpp"
#include "support/runner.hpp"

#include <cmath>

using namespace latmet;

namespace {

// A machine whose counter can be made to misbehave.
uint64_t true_ns = 5000 * second;
double counter = 1e15;
double ticks_per_ns = 2.4;
int monotonic_reads;
os::CycleClock cycles;

uint64_t ticks() {
    return static_cast<uint64_t>(counter);
}

uint64_t monotonic() {
    monotonic_reads++;
    return true_ns;
}

void pass(uint64_t ns) {
    true_ns += ns;
    counter += static_cast<double>(ns) * ticks_per_ns;
}

uint64_t now() {
    uint64_t ns = 0;
    return cycles.convert(ticks(), ns) ? ns : cycles.compare_and_read({ticks, monotonic});
}

// Times `calls` consecutive calls of `ns` each, and returns the largest relative error.
double worst_error(int calls, uint64_t ns) {
    double worst = 0;
    for (int i = 0; i < calls; i++) {
        const uint64_t start = now();
        pass(ns);
        const auto measured = static_cast<double>(static_cast<int64_t>(now() - start));
        worst = std::max(worst, std::abs(measured / static_cast<double>(ns) - 1));
    }
    return worst;
}

void assert_right_and_on_the_counter() {
    ck_assert_double_le(worst_error(5000, 100 * microsecond), 0.001);
    monotonic_reads = 0;
    ck_assert_double_le(worst_error(5000, 100 * microsecond), 0.001);
    ck_assert_int_lt(monotonic_reads, 30);
}

} // namespace

TEST(the_cycle_clock_is_right_from_its_first_call_and_soon_leaves_the_monotonic_one) {
    ck_assert_uint_eq(now(), true_ns);
    assert_right_and_on_the_counter();
}

TEST(the_cycle_clock_is_right_for_a_slow_counter_and_after_long_idling) {
    ticks_per_ns = 0.024;
    assert_right_and_on_the_counter();
    ck_assert_double_le(worst_error(3, 86400 * second), 0.001);
    assert_right_and_on_the_counter();
}

TEST(a_jump_of_the_counter_spoils_no_later_call) {
    assert_right_and_on_the_counter();
    for (const double jump_ns : {3e5, -3e5, 4e7, -4e7, 9.9e7, 1.5e8, -1.5e8, 3.6e12, -3.6e12}) {
        for (const uint64_t phase_ms : {1U, 30U, 70U, 400U}) {
            pass(phase_ms * millisecond);
            counter += jump_ns * ticks_per_ns;
            assert_right_and_on_the_counter();
        }
    }
}

TEST(a_jump_during_calibration_gives_no_wrong_rate) {
    now();
    pass(5 * millisecond);
    counter += 1e7;
    assert_right_and_on_the_counter();
}

TEST(a_new_counter_rate_is_learned) {
    assert_right_and_on_the_counter();
    ticks_per_ns = 3.1;
    counter = 12345;
    assert_right_and_on_the_counter();
}
