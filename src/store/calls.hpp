#pragma once

#include "store/cell.hpp"
#include "store/coarse_histogram.hpp"

namespace latmet::store {

// A reader's working room, which is too large for a stack.
struct HistogramRoom {
    DenseHistogram sum;
    Bands::Copy copy;
};

// The finished calls of one row that have one outcome. `lock` is the row's throughout.
class Calls {
public:
    constexpr explicit Calls(CoarseHistogram *coarse = nullptr) : coarse_(coarse) {}

    void adopt(Cell &cell, os::Lock &lock);
    // With the lock held, for a thread that has no cell or no band. Nothing here needs memory.
    void add_shared(uint64_t ns, uint64_t nested_ns);

    // The lock is held only while the shared part is read.
    stats::Moments moments(os::Lock &lock) const;
    // Adds to the room's sum. Gives the relative error of what it added.
    double add_histogram_to(HistogramRoom &room, os::Lock &lock) const;

    // In a fork child. Gives the coarse histogram, empty.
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
