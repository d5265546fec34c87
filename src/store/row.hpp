#pragma once

#include "log/rate_limit.hpp"
#include "stats/snapshot.hpp"
#include "store/calls.hpp"
#include "store/site.hpp"
#include "store/slowest.hpp"

namespace latmet::store {

constexpr uint64_t default_limit_ns = second;

struct EarlierCounts;

// The calls since a row's last periodic line.
struct Window {
    bool has_begun = false;
    uint64_t began_ns = 0;
    // These belong to whoever is building that line.
    stats::Totals totals_before;
    uint64_t failures_before = 0;
    EarlierCounts *counts_before = nullptr;
    bool lacks_counts_before = false;
};

// What a fork child starts again. The row's lock guards all but the atomics.
struct RowState {
    constexpr explicit RowState(CoarseHistogram *coarse) : calls(coarse) {}

    Calls calls;
    os::Atomic<Calls *> failed_calls; // they are not among `calls`
    // Failed calls that are among `calls`, since there was no memory for the above.
    uint64_t unsorted_failures = 0;
    stats::Sum unsorted_failures_ns;

    uint64_t slow_count = 0;
    stats::Sum slow_ns;
    Slowest slowest;
    log::RateLimit rate_limit;
    Window window;
    os::Atomic<bool> average_is_due; // and someone has been told
};

// A path, with its statistics.
struct alignas(os::cache_line) Row {
    constexpr explicit Row(CoarseHistogram *coarse = nullptr) : state(coarse) {}

    // An ordinary call reads this cache line and no other part of the row.
    uint32_t index = 0;
    os::Atomic<bool> enabled{true};
    os::Atomic<bool> cause;
    os::Atomic<bool> starts_plainly{true}; // it is on, and wants no cause
    os::Atomic<bool> shows_labels{true};
    // A call this long takes the slow path. So does any while the row is off.
    os::Atomic<uint64_t> unusual_from_ns;
    // So does one that ends at or after this time: a line is due, or the row is new.
    os::Atomic<uint64_t> due_ns;
    // A labelled call this long is among the slowest.
    os::Atomic<uint64_t> slowest_from_ns;
    os::Atomic<uint64_t> limit_ns{settings::unset};
    os::Atomic<uint64_t> stuck_ns{settings::SiteValues().stuck_ns};
    Text path;

    alignas(os::cache_line) os::Lock lock;
    uint32_t hash = 0;
    Origin origin = Origin::literal;
    uint8_t first_name_size = 0;
    settings::SiteValues settings;
    // The interval that a latency timer gave, and which one it was.
    uint32_t interval_giver = 0;
    uint64_t interval_in_code_ns = never;
    settings::OwnNames own_names; // guarded by the registry's lock
    RowState state;

    // `in_code_ns` is 0 where the code gives none. Gives `unset` if there is no limit but the
    // default.
    uint64_t given_limit_ns(uint64_t in_code_ns) const {
        const uint64_t set = limit_ns.load_relaxed();
        return set == settings::unset && in_code_ns != 0 ? in_code_ns : set;
    }

    uint64_t effective_limit_ns(uint64_t in_code_ns) const {
        const uint64_t set = limit_ns.load_relaxed();
        const uint64_t fallback = in_code_ns != 0 ? in_code_ns : default_limit_ns;
        return set != settings::unset ? set : fallback;
    }

    bool is_slow(uint64_t ns, uint64_t in_code_ns) const {
        return ns > effective_limit_ns(in_code_ns);
    }

    // For a stats::OpenCall or SlowCall of this row, on its way to a line or a snapshot.
    template <class Call>
    void hide_secrets_of(Call &call) const {
        if (!shows_labels.load_relaxed())
            call.label = call.in = call.file = {};
    }

    // None of these is called with the lock held.
    void apply(const settings::SiteValues &values);
    // Null if there is no memory.
    Calls *failed_calls();

    // Count and total are a consistent pair, and the count never falls.
    stats::Totals read_totals(stats::FailedCalls &failed);

    // Leaves the histogram in the room's sum, and gives its relative error. Read after the totals,
    // it has all of their calls. If any have failed, it calls `with_failed` while the sum has
    // those.
    template <class WithFailed>
    double read_histogram(HistogramRoom &room, WithFailed with_failed) {
        room.sum.clear();
        double error = 0;
        if (const Calls *failed = state.failed_calls.load_acquire()) { // pairs with failed_calls
            error = failed->add_histogram_to(room, lock);
            with_failed();
        }
        return greater(error, state.calls.add_histogram_to(room, lock));
    }

    // In a fork child.
    void restart();
};

} // namespace latmet::store
