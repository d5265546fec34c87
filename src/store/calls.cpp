#include "store/calls.hpp"

#include "store/bounds.hpp"

namespace latmet::store {

void Calls::adopt(Cell &cell, os::Lock &lock) {
    const os::LockGuard guard(lock);
    cell.set_next_in_row(cells_.load_relaxed());
    cells_.store_release(&cell); // pairs with both readers below
}

void Calls::add_shared(uint64_t ns, uint64_t nested_ns) {
    note_bound(stats::Bound::memory);
    shared_moments_.add_call(ns, nested_ns);
    if (shared_bands_ == nullptr)
        shared_bands_ = os::run_memory.make<Bands>(os::Need::detail);
    if (shared_bands_ != nullptr && shared_bands_->make_ready(ns, os::Need::detail)) {
        shared_bands_->add(ns);
    } else {
        has_coarse_calls_ = true;
        has_lost_calls_ = !coarse_->add(stats::coarse_bucket_of(ns)) || has_lost_calls_;
    }
    if (shared_bands_ != nullptr && shared_moments_.count % Bands::quarter == 0)
        shared_bands_->carry();
}

stats::Moments Calls::moments(os::Lock &lock) const {
    stats::Moments sum;
    for (const Cell *cell = cells_.load_acquire(); cell != nullptr; cell = cell->next_in_row())
        sum.add(cell->moments());
    const os::LockGuard guard(lock);
    sum.add(shared_moments_);
    return sum;
}

double Calls::add_histogram_to(HistogramRoom &room, os::Lock &lock) const {
    for (const Cell *cell = cells_.load_acquire(); cell != nullptr; cell = cell->next_in_row())
        cell->add_histogram_to(room.sum, room.copy);
    const os::LockGuard guard(lock);
    if (shared_bands_ != nullptr) {
        shared_bands_->copy_to(room.copy);
        room.copy.add_to(room.sum);
    }
    if (!has_coarse_calls_)
        return stats::usual_percentile_error;
    coarse_->add_to(room.sum);
    return has_lost_calls_ ? stats::unknown_percentile_error : stats::coarse_percentile_error;
}

CoarseHistogram *Calls::clear() {
    if (has_coarse_calls_)
        *coarse_ = {};
    return coarse_;
}

} // namespace latmet::store
