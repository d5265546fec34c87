#pragma once

#include "stats/moments.hpp"
#include "store/bands.hpp"

namespace latmet::store {

// One thread's statistics for one row. Only that thread writes it, and it never waits.
//
// A call only joins a short queue, which is booked into the sums and the histogram when it is full.
// So the next clock read has no chain of loads to wait for, and a call in a cold row touches two
// cache lines. A reader adds the calls that are still in the queue.
class alignas(os::cache_line) Cell {
public:
    // Whether a call of `ns` sets no new extreme, and has a band in the usual run of them.
    bool is_usual(uint64_t ns) const { return ns - usual_from_ns_ < usual_width_ns_; }

    // For a usual call.
    [[gnu::always_inline]] void enqueue(uint64_t ns, uint64_t nested_ns) {
        const uint32_t before = enqueued_.load_as_writer();
        // Release, both: pairs with read.
        queue_[before % queue_size].store_release(ns | nested_ns << 32);
        enqueued_.store_release(before + 1);
        if ((before + 1) % queue_size == 0) [[unlikely]]
            book_queue();
    }

    // Any call. Gives false, having changed nothing, if there is no memory.
    bool add(uint64_t ns, uint64_t nested_ns);

    // From any thread. Each call that has been added is there once. `copy` is working room.
    stats::Moments moments() const;
    void add_histogram_to(DenseHistogram &histogram, Bands::Copy &copy) const;

    const Cell *next_in_row() const { return next_in_row_; }
    void set_next_in_row(Cell *next) { next_in_row_ = next; }

private:
    static constexpr uint32_t queue_size = 32;
    static_assert(queue_size * near_limit_ns <= uint64_t{1} << 32, "a queue's sums fit their half");

    // The words of `sums_`. Far calls pass the queue by.
    enum {
        near_count,
        far_count,
        total,
        nested = total + 2,
        squares = nested + 2,
        words = squares + 3
    };
    using Sums = os::Versioned<words>;

    struct Reading {
        Sums::Words sums;
        uint32_t waiting;
        uint64_t queue[queue_size];
    };

    void book_queue();
    void book(size_t count, uint64_t calls, uint64_t total_ns, uint64_t nested_ns,
              stats::Sum square);
    void read(Reading &reading) const;

    os::Atomic<uint64_t> queue_[queue_size]; // the duration, under the nested time
    os::Atomic<uint32_t> enqueued_;
    uint64_t usual_from_ns_ = 0;
    uint64_t usual_width_ns_ = 0;
    os::Atomic<uint64_t> min_{UINT64_MAX};
    os::Atomic<uint64_t> max_;
    Cell *next_in_row_ = nullptr;
    Sums sums_;
    Bands bands_;
};

// For a node that has none. No call is usual to it.
inline constinit Cell no_cell;

} // namespace latmet::store
