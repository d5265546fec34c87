#pragma once

#include "store/cell.hpp"
#include "store/coarse_histogram.hpp"

namespace latmet::store {

// Working memory for reading a histogram. It is too large for a stack.
struct HistogramRoom {
    DenseHistogram sum;
    // A copy is done with once it has been added to the sum, and only then are buckets listed.
    union {
        Bands::Copy copy;
        stats::Bucket buckets[stats::bucket_count];
    };

    // The result lasts until the room is next used.
    stats::Histogram list() { return sum.list(buckets); }
};

// The statistics of one row's successful calls, or of its failed ones. They are the sum of a cell
// for each thread and a shared part. In every method, `lock` is the row's lock.
class Calls {
public:
    constexpr explicit Calls(CoarseHistogram *coarse = nullptr) : coarse_(coarse) {}

    void adopt(Cell &cell, os::Lock &lock);
    // Adds a call to the shared part, for a thread that could get no memory for its own. The caller
    // holds the lock. The count and the total are exact even if there is no memory at all.
    void add_shared(uint64_t ns, uint64_t nested_ns);

    // The lock is held only while the shared part is read.
    stats::Moments moments(os::Lock &lock) const;
    // Adds the histogram to `room.sum`, and returns its relative error.
    double add_histogram_to(HistogramRoom &room, os::Lock &lock) const;

    // For a fork child. Empties the coarse histogram and returns it, so that it can be used again.
    CoarseHistogram *clear();

private:
    os::Atomic<Cell *> cells_;
    stats::Moments shared_moments_;
    Bands *shared_bands_ = nullptr;
    CoarseHistogram *coarse_;
    bool has_coarse_calls_ = false;
    bool has_lost_calls_ = false;
};

} // namespace latmet::store
