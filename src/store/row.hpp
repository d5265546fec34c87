#pragma once

#include "log/rate_limit.hpp"
#include "settings/values.hpp"
#include "stats/totals.hpp"
#include "store/cell.hpp"
#include "store/slowest.hpp"

namespace latmet::store {

constexpr uint64_t default_limit_ns = second;

// The calls since a row's last periodic line.
struct Window {
    bool has_begun = false;
    uint64_t began_ns = 0;
    stats::Totals totals_before;
    Bands *bands_before = nullptr;
};

// What a fork child starts again. The row's lock guards all but the atomics.
struct RowState {
    os::Atomic<Cell *> cells;
    // For threads that could not get a cell.
    stats::Moments shared_moments;
    os::Atomic<Bands *> shared_bands;

    uint64_t slow_count = 0;
    stats::Sum slow_ns;
    stats::Totals last_read;
    Slowest slowest;
    log::RateLimit rate_limit;
    Window window;
};

// A path, with its statistics.
struct alignas(os::cache_line) Row {
    // An ordinary call reads this cache line and no other part of the row.
    uint32_t index = 0;
    os::Atomic<bool> enabled{true};
    os::Atomic<bool> cause;
    os::Atomic<uint64_t> limit_ns{settings::unset};
    // A call that ends at or after this time takes the slow path: a line is due, or the row is new.
    os::Atomic<uint64_t> due_ns;
    // A labelled call this long is among the slowest.
    os::Atomic<uint64_t> slowest_from_ns;
    os::Atomic<uint64_t> stuck_ns{settings::SiteValues().stuck_ns};
    Text path;
    uint32_t hash = 0;

    alignas(os::cache_line) os::Lock lock;
    settings::SiteValues settings;
    // The interval that a latency timer gave, and which one it was.
    uint64_t interval_in_code_ns = never;
    uint32_t interval_giver = 0;
    settings::OwnNames own_names; // guarded by the registry's lock
    RowState state;

    // `in_code_ns` is 0 where the code gives none. Gives `unset` if there is no limit but the
    // default.
    uint64_t given_limit_ns(uint64_t in_code_ns) const {
        const uint64_t set = limit_ns.get();
        return set == settings::unset && in_code_ns != 0 ? in_code_ns : set;
    }

    bool is_slow(uint64_t ns, uint64_t in_code_ns) const {
        const uint64_t set = limit_ns.get();
        const uint64_t fallback = in_code_ns != 0 ? in_code_ns : default_limit_ns;
        return ns > (set != settings::unset ? set : fallback);
    }

    void apply(const settings::SiteValues &values);

    // With the lock held. Count and total are a consistent pair, and the count never falls.
    stats::Totals read_totals();

    // Adds up one band of the histogram over all threads. Gives false if none has used it.
    bool read_band(unsigned band, Bands::Counts &sums) const;

    // The whole histogram, or with `before` its growth since the last such read. `buckets` has room
    // for stats::bucket_count. Read after the totals, it has all of their calls.
    stats::Histogram read_histogram(stats::Bucket *buckets, Bands *before = nullptr) const;
};

} // namespace latmet::store
