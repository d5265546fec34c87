#pragma once

#include "log/rate_limit.hpp"
#include "stats/snapshot.hpp"
#include "store/calls.hpp"
#include "store/exemplar.hpp"
#include "store/site.hpp"
#include "store/slowest.hpp"
#include "store/start_work.hpp"

namespace latmet::store {

constexpr uint64_t default_limit_ns = second;

struct CallSite;
struct EarlierCounts;
struct StageName;

// The time since a row's last periodic line. The next line is the row's figures minus those that it
// had when the window began.
struct Window {
    bool has_begun = false;
    uint64_t began_ns = 0;
    // Only the thread that is building the line uses the members below.
    stats::Totals totals_before;
    uint64_t failures_before = 0;
    EarlierCounts *counts_before = nullptr;
    bool lacks_counts_before = false;
};

// The part of a row that a fork child resets. The row's lock guards all of it but the atomics.
struct RowState {
    constexpr explicit RowState(CoarseHistogram *coarse) : calls(coarse) {}

    Calls calls;
    os::Atomic<Calls *> failed_calls; // these are not in `calls`; null until a call fails
    // The failed calls that went into `calls`, because there was no memory for `failed_calls`.
    uint64_t unsorted_failures = 0;
    stats::Sum unsorted_failures_ns;

    uint64_t slow_count = 0;
    stats::Sum slow_ns;
    Slowest slowest;
    Exemplar *exemplar = nullptr;
    log::RateLimit rate_limit;
    Window window;
    os::Atomic<bool> average_is_due; // the periodic line is due, and its writer has been told
};

// A path, with its statistics.
struct alignas(os::cache_line) Row {
    constexpr explicit Row(CoarseHistogram *coarse = nullptr) : state(coarse) {}

    // An ordinary call reads this cache line and no other part of the row.
    uint32_t index = 0;
    os::Atomic<bool> enabled{true};
    os::Atomic<bool> cause;
    os::Atomic<StartWork> start_work;
    os::Atomic<bool> shows_labels{true};
    // A call that lasts at least this long takes the slow path. It is 0 while the row is off.
    os::Atomic<uint64_t> unusual_from_ns;
    // A call that ends at or after this time takes the slow path, because a line is due. It is 0
    // when the row is new or its settings have changed.
    os::Atomic<uint64_t> due_ns;
    // A labelled call that lasts at least this long joins the row's list of slowest calls.
    os::Atomic<uint64_t> slowest_from_ns;
    os::Atomic<uint64_t> limit_ns{settings::unset};
    os::Atomic<uint64_t> stuck_ns{settings::SiteValues().stuck_ns};
    Text path;

    alignas(os::cache_line) os::Lock lock;
    uint32_t hash = 0;
    Origin origin = Origin::literal;
    uint8_t first_name_size = 0; // the length of the name of the site that made the row
    settings::SiteValues settings;
    os::Atomic<settings::Stack> stack;
    os::Atomic<bool> is_idle;
    os::Atomic<bool> is_loop;
    os::Atomic<uint64_t> shortest_limit_in_code_ns{default_limit_ns};
    // The limit that the code gave at the last end of a span that took the slow path, or 0.
    os::Atomic<uint64_t> span_limit_in_code_ns;
    os::Atomic<CallSite *> call_sites; // if the row is named after a function; see call_sites.hpp
    os::Atomic<const StageName *> stage_names; // those that its spans have used, latest first
    // The latency timer that gave the row an interval for its periodic line, and that interval.
    uint32_t interval_giver = 0;
    uint64_t interval_in_code_ns = never;
    settings::OwnNames own_names; // guarded by registry_lock
    RowState state;

    // The limit from the settings, or else from the code, or else `unset`. Here and below,
    // `in_code_ns` is the limit that the host's code passed, or 0 if it passed none.
    uint64_t given_limit_ns(uint64_t in_code_ns) const {
        const uint64_t set = limit_ns.load_relaxed();
        return set == settings::unset && in_code_ns != 0 ? in_code_ns : set;
    }

    // The same, but with the default limit in place of `unset`.
    uint64_t effective_limit_ns(uint64_t in_code_ns) const {
        const uint64_t set = limit_ns.load_relaxed();
        const uint64_t fallback = in_code_ns != 0 ? in_code_ns : default_limit_ns;
        return set != settings::unset ? set : fallback;
    }

    bool is_slow(uint64_t ns, uint64_t in_code_ns) const {
        return ns > effective_limit_ns(in_code_ns);
    }

    // Whether the monitor observes the row's calls between its ticks too.
    bool asks_why() const {
        return cause.load_relaxed() || stack.load_relaxed() != settings::Stack::off;
    }

    // Whether time in this row makes no call round it stuck.
    bool is_exempt() const { return stuck_ns.load_relaxed() == settings::meant_to_last; }

    // With `labels=off`, removes the host's own text from a call before it is logged or published.
    template <class Call>
    void hide_secrets_of(Call &call) const {
        if (!shows_labels.load_relaxed())
            call.label = call.in = call.file = call.peer = {};
    }

    // The caller of any method below must not hold the row's lock.

    void apply(const settings::SiteValues &values);

    // Allocates the set of failed calls on first use. Returns null if there is no memory.
    Calls *failed_calls();

    // The count and the total cover the same calls, and the count never falls.
    stats::Totals read_totals(stats::FailedCalls &failed);

    // Leaves the histogram of all calls in `room.sum`, and returns its relative error. It includes
    // every call that an earlier read_totals counted. If any calls have failed, this first calls
    // `with_failed()` while `room.sum` holds only those.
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

    // Drops the parent's statistics in a fork child.
    void restart();
};

} // namespace latmet::store
