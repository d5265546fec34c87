#pragma once

#include "settings/values.hpp"
#include "store/tree.hpp"

namespace latmet::store {

// A count of calls and their total time, with one writer that never waits.
//
// The two cannot be stored at once. So `both_` has the total in its high bits and the lowest 8 bits
// of the count below them, from which a reader works out the count that goes with the total. The
// total wraps after two years, which is harmless, since only differences are used.
class IntervalSums {
public:
    static constexpr unsigned count_bits = 8;
    static constexpr uint64_t total_limit_ns = uint64_t{1} << (64 - count_bits);

    [[gnu::always_inline]] void add(uint64_t ns) {
        both_.store_release(both_.load_as_writer() + (ns << count_bits) + 1);
        count_.increment_as_writer(); // each pairs with take
    }

    // Returns the calls since the last `take`. Only one thread at a time may call it.
    CallSums take() {
        const uint64_t before = count_.load_acquire();
        const uint64_t both = both_.load_acquire();
        // So many calls came between the loads that the 8 bits may have wrapped. They can wait for
        // the next `take`.
        if (count_.load_relaxed() - before >= (1U << count_bits) - 1)
            return {};
        const uint64_t count = before + static_cast<uint8_t>(both - before);
        const uint64_t calls = count - taken_count_;
        const CallSums sums{calls, (both - taken_both_ - calls) >> count_bits};
        taken_count_ = count;
        taken_both_ = both;
        return sums;
    }

private:
    os::Atomic<uint64_t> count_;
    os::Atomic<uint64_t> both_;
    uint64_t taken_count_ = 0;
    uint64_t taken_both_ = 0;
};

// One thread's part of one latency timer: its open call, and its share of the rolling average.
struct alignas(os::cache_line) LatencyCell {
    IntervalSums sums;                      // the timer's lock guards `take`
    uint64_t interval_ns = settings::unset; // the interval that the row was last given
    uint64_t closes_ns = 0;                 // the open interval is not over before this
    uint32_t index = UINT32_MAX;            // the timer's number
    Site *site = nullptr;
    Node *node = &no_node; // the node of the last call
    CallSlot call;         // its start time serves as its generation
    Baseline baseline;

    LatencyCell *next_in_timer = nullptr;
    LatencyCell *next_in_thread = nullptr;
};

inline constinit LatencyCell no_latency_cell;

} // namespace latmet::store
