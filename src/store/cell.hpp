#pragma once

#include "stats/moments.hpp"
#include "store/bands.hpp"

namespace latmet::store {

// One thread's statistics for one row. Only that thread writes it, and it never waits.
//
// The sums are kept twice. A call writes the copy that the count does not point to, and then the
// count, so a reader that sees the same count before and after has a consistent set, even while the
// writer is preempted half-way. The sums' upper words seldom change, and lie out of the way.
class alignas(os::cache_line) Cell {
public:
    // Gives false, having changed nothing, if the call needs a new band or carries into an upper
    // word.
    [[gnu::always_inline]] bool try_add(uint64_t ns, uint64_t nested_ns) {
        const uint64_t count = count_.get();
        const size_t from = count % 2;
        uint64_t total;
        uint64_t nested;
        uint64_t squares;
        if (ns > UINT32_MAX || __builtin_add_overflow(lower_.total[from].get(), ns, &total) ||
            __builtin_add_overflow(lower_.nested[from].get(), nested_ns, &nested) ||
            __builtin_add_overflow(lower_.squares[from].get(), ns * ns, &squares) ||
            !bands_.try_add(ns)) [[unlikely]]
            return false;
        publish(count + 1, ns, total, nested, squares);
        return true;
    }

    // Gives false, having changed nothing, if there is no memory.
    bool add(uint64_t ns, uint64_t nested_ns);

    // From any thread. Gives false if the writer overtook every attempt.
    bool read(stats::Moments &moments) const;
    const Bands &bands() const { return bands_; }

    Cell *next_in_row = nullptr;

private:
    struct Lower {
        os::Atomic<uint64_t> total[2], nested[2], squares[2];
    };
    struct Upper {
        os::Atomic<uint64_t> total, nested, squares[2];
    };

    [[gnu::always_inline]] void publish(uint64_t count, uint64_t ns, uint64_t total,
                                        uint64_t nested, uint64_t squares) {
        if (ns < min_.get()) [[unlikely]]
            min_.set(ns);
        if (ns > max_.get()) [[unlikely]]
            max_.set(ns);
        // Release: a reader that sees one of these also sees the count before it, and tries again.
        const size_t to = count % 2;
        lower_.total[to].release(total);
        lower_.nested[to].release(nested);
        lower_.squares[to].release(squares);
        count_.release(count); // pairs with the first load in try_read
    }

    bool try_read(stats::Moments &moments) const;
    void write_upper(uint64_t count, const stats::Moments &moments);

    os::Atomic<uint64_t> count_;
    Lower lower_;
    os::Atomic<uint64_t> min_{UINT64_MAX};
    os::Atomic<uint64_t> max_;
    Bands bands_;
    Upper upper_[2];
};

} // namespace latmet::store
