#include "store/row.hpp"

namespace latmet::store {

void Row::apply(const settings::SiteValues &values) {
    const os::Hold hold(lock);
    settings = values;
    enabled.set(values.enabled);
    cause.set(values.cause);
    limit_ns.set(values.limit_ns);
    stuck_ns.set(values.stuck_ns);
    state.slowest.keep_at_most(values.slowest);
    slowest_from_ns.set(state.slowest.least_ns(values.slowest));
    due_ns.set(0);
}

stats::Totals Row::read_totals() {
    stats::Moments sum = state.shared_moments;
    for (const Cell *cell = state.cells.get(); cell != nullptr; cell = cell->next_in_row) {
        stats::Moments moments;
        // Rather than wait for a writer, give the last consistent reading again.
        if (!cell->read(moments))
            return state.last_read;
        sum.add(moments);
    }
    if (sum.count != 0) {
        state.last_read = {.count = sum.count,
                           .total_ns = sum.total,
                           .self_ns = sum.total - sum.nested,
                           .min_ns = sum.min,
                           .max_ns = sum.max,
                           .stddev_ns = sum.stddev(),
                           .slow_count = state.slow_count,
                           .slow_ns = state.slow_ns};
    }
    return state.last_read;
}

bool Row::read_band(unsigned band, Bands::Counts &sums) const {
    // Acquire, both: pairs with the stores in call.cpp that add a cell and the shared bands.
    const Bands *shared = state.shared_bands.acquire();
    bool used = shared != nullptr && shared->add_band_to(band, sums);
    for (const Cell *cell = state.cells.acquire(); cell != nullptr; cell = cell->next_in_row)
        used = cell->bands().add_band_to(band, sums) || used;
    return used;
}

stats::Histogram Row::read_histogram(stats::Bucket *buckets, Bands *before) const {
    size_t size = 0;
    for (unsigned band = 0; band < stats::band_count; band++) {
        Bands::Counts counts = {};
        if (!read_band(band, counts) ||
            (before != nullptr && !before->exchange_for_growth(band, counts)))
            continue;
        for (unsigned i = 0; i < stats::band_size; i++) {
            if (counts[i] != 0)
                buckets[size++] = {stats::lowest_of(band * stats::band_size + i), counts[i]};
        }
    }
    return {buckets, size};
}

} // namespace latmet::store
