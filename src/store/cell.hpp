#pragma once

#include "stats/moments.hpp"
#include "store/bands.hpp"

namespace latmet::store {

// One thread's statistics for one row. Only that thread writes it, and it never waits.
//
// A finished call only joins a short queue. When the queue is full, the writer books its calls,
// which means that it adds them to the histogram and then to the sums. So the next clock read has
// no chain of loads to wait for, and a call in a cold row touches only two cache lines. A reader
// adds the calls that are still in the queue to what it read.
//
//   Operation                   Caller       May run at the same time as
//   is_usual, enqueue, add      the writer   any number of readers
//   moments, add_histogram_to   any thread   the writer, and other readers
//   set_next_in_row             the writer   nothing: it comes before readers can find the cell
//   next_in_row                 any thread   everything else
//
// A reader takes no lock, and does not wait for a writer that is preempted.
class alignas(os::cache_line) Cell {
public:
    // Whether `enqueue` is enough for a call of `ns`. Such a call is no new minimum or maximum, and
    // its band is near and ready.
    bool is_usual(uint64_t ns) const { return ns - usual_from_ns_ < usual_width_ns_; }

    // Records a usual call.
    [[gnu::always_inline]] void enqueue(uint64_t ns, uint64_t nested_ns) {
        const uint32_t before = enqueued_.load_as_writer();
        // Both release stores pair with the acquire loads in `read`.
        queue_[before % queue_size].store_release(ns | nested_ns << 32);
        enqueued_.store_release(before + 1);
        if ((before + 1) % queue_size == 0) [[unlikely]]
            book_queue();
    }

    // Records any call. If there is no memory, it changes nothing and returns false.
    bool add(uint64_t ns, uint64_t nested_ns);

    // Each of these counts every recorded call exactly once. `copy` is only working memory.
    stats::Moments moments() const;
    void add_histogram_to(DenseHistogram &histogram, Bands::Copy &copy) const;

    const Cell *next_in_row() const { return next_in_row_; }
    void set_next_in_row(Cell *next) { next_in_row_ = next; }

private:
    static constexpr uint32_t queue_size = 32;
    static_assert(queue_size * near_limit_ns <= uint64_t{1} << 32, "a queue's sums fit their half");

    // Where each sum starts in `sums_`. Far calls skip the queue, so they are counted apart.
    enum {
        near_count,
        far_count,
        total,
        nested = total + 2,
        squares = nested + 2,
        words = squares + 3
    };
    using Sums = os::Versioned<words>;

    // The sums and the calls that were not yet in them, as they were at one instant.
    struct Reading {
        Sums::Words sums;
        uint32_t waiting;
        uint64_t queue[queue_size];
    };

    void choose_usual_range(unsigned band);
    void book_queue();
    void book(size_t count, uint64_t calls, uint64_t total_ns, uint64_t nested_ns,
              stats::Sum square);
    void read(Reading &reading) const;

    // An entry has the call's duration in its low half, and its nested time in its high half.
    os::Atomic<uint64_t> queue_[queue_size];
    os::Atomic<uint32_t> enqueued_; // how many calls have ever joined the queue; it wraps
    uint64_t usual_from_ns_ = 0;
    uint64_t usual_width_ns_ = 0;
    os::Atomic<uint64_t> min_{UINT64_MAX};
    os::Atomic<uint64_t> max_;
    Cell *next_in_row_ = nullptr;
    Sums sums_;
    Bands bands_;
};

// The cell of a node that has none yet. No call is usual here, so nothing is ever written to it.
inline constinit Cell no_cell;

} // namespace latmet::store
