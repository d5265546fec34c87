#pragma once

#include "settings/values.hpp"
#include "store/tree.hpp"

namespace latmet::store {

// A count and a total, with one writer that never waits. The total has the count's lowest bits
// below it, so a reader can tell how far apart the two words are. It wraps after two years.
class IntervalSums {
public:
    static constexpr unsigned count_bits = 8;
    static constexpr uint64_t total_limit_ns = uint64_t{1} << (64 - count_bits);

    [[gnu::always_inline]] void add(uint64_t ns) {
        const uint64_t count = count_.load_as_writer() + 1;
        both_.store_release(both_.load_as_writer() + (ns << count_bits) + 1);
        count_.store_release(count); // each pairs with take
    }

    // For one reader at a time. Gives the calls since it last took them.
    CallSums take() {
        const uint64_t before = count_.load_acquire();
        const uint64_t both = both_.load_acquire();
        // Too many calls have come between the two. They can wait for the next time.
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

// One thread's part of one latency timer.
struct alignas(os::cache_line) LatencyCell {
    IntervalSums sums;                      // the timer's lock guards `take`
    uint64_t interval_ns = settings::unset; // as last passed on to the row
    uint64_t closes_ns = 0;                 // no later than the open interval does
    uint32_t index = UINT32_MAX;            // the timer's
    Site *site = nullptr;
    Node *node = &no_node; // of its last call
    CallSlot call;         // its generation is made from its start
    os::Usage baseline;

    LatencyCell *next_in_timer = nullptr;
    LatencyCell *next_in_thread = nullptr;
};

inline constinit LatencyCell no_latency_cell;

} // namespace latmet::store
