#include "report/due_lines.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "store/bounds.hpp"
#include "store/first_call.hpp"
#include "store/rows.hpp"

namespace latmet::store {

// A row's histogram as it was at its last periodic line.
struct EarlierCounts {
    struct Band {
        DenseHistogram::Band counts;
    };
    Band *bands[stats::band_count];
};

} // namespace latmet::store

namespace latmet::report {
namespace {

constexpr uint64_t shortest_interval_in_code_ns = second;

constinit os::Atomic<os::Event *> ticker;
constinit os::Atomic<bool> averages_requested;

// Held while a periodic line is built. A timed call never waits for it: if it is taken, the line
// stays due. It guards `line_room`, which the first line maps.
constinit os::Lock building;
constinit store::HistogramRoom *line_room;

uint64_t average_due_ns(const store::Row &row) {
    const uint64_t set = row.settings.interval_ns;
    const uint64_t interval_ns = set != settings::unset ? set : row.interval_in_code_ns;
    return saturating_add(row.state.window.began_ns, interval_ns);
}

bool is_due(uint64_t due_ns, uint64_t now_ns) {
    return due_ns != never && now_ns >= due_ns;
}

// With the row's lock held.
void post_summary(store::Row &row) {
    const log::Suppressed summary = row.state.rate_limit.take_summary();
    if (summary.count != 0)
        log::post(log::priority_of(summary.severity),
                  log::SuppressedEvent{row.path, summary.count, summary.worst_ns});
}

// With the row's lock held.
void post_summary_if_due(store::Row &row, uint64_t now_ns) {
    if (is_due(row.state.rate_limit.summary_due_ns(), now_ns))
        post_summary(row);
}

// Turns the row's whole histogram into that of the window, and remembers the whole for next time.
// Returns false if there was no memory to remember the last one.
bool subtract_earlier(store::DenseHistogram &histogram, store::Window &window) {
    using store::EarlierCounts;
    const bool knew_all = !window.lacks_counts_before;
    EarlierCounts *&earlier = window.counts_before;
    if (earlier == nullptr)
        earlier = os::run_memory.make<EarlierCounts>(os::Need::open_ended);
    window.lacks_counts_before = false;
    store::for_each_band(histogram.used(), [&](unsigned band) {
        if (earlier != nullptr && earlier->bands[band] == nullptr)
            earlier->bands[band] = os::run_memory.make<EarlierCounts::Band>(os::Need::open_ended);
        if (earlier == nullptr || earlier->bands[band] == nullptr) {
            window.lacks_counts_before = true;
            return;
        }
        store::DenseHistogram::Band &counts = histogram.band(band);
        for (unsigned i = 0; i < stats::band_size; i++) {
            counts[i] -= earlier->bands[band]->counts[i];
            earlier->bands[band]->counts[i] += counts[i];
        }
    });
    if (window.lacks_counts_before)
        store::note_bound(stats::Bound::memory);
    return knew_all;
}

// With `building` held. Returns the histogram of the calls since the row's last line.
stats::Histogram read_window(store::Row &row, double &percentile_error) {
    if (line_room == nullptr)
        line_room = static_cast<store::HistogramRoom *>(os::map_for_good(sizeof *line_room));
    if (line_room == nullptr) {
        row.state.window.lacks_counts_before = true;
        percentile_error = stats::unknown_percentile_error;
        store::note_bound(stats::Bound::memory);
        return {};
    }
    percentile_error = row.read_histogram(*line_room, [] {});
    if (!subtract_earlier(line_room->sum, row.state.window))
        percentile_error = stats::unknown_percentile_error;
    return line_room->list();
}

// With `building` held. Returns false if the window has no calls. It then stays open until one
// ends.
bool post_average(store::Row &row, uint64_t window_ns) {
    store::Window &window = row.state.window;
    stats::FailedCalls failed;
    const stats::Totals totals = row.read_totals(failed);
    if (totals.count == window.totals_before.count)
        return false;
    log::AverageEvent average{.path = row.path, .window_ns = window_ns};
    const stats::Histogram histogram = read_window(row, average.percentile_error);
    average.totals = stats::subtract(totals, window.totals_before, histogram);
    average.p50_ns = stats::percentile(average.totals, histogram, 500);
    average.p99_ns = stats::percentile(average.totals, histogram, 990);
    average.failures = failed.count - window.failures_before;
    log::post(LOG_INFO, average);
    window.totals_before = totals;
    window.failures_before = failed.count;
    return true;
}

// With the row's lock held. Once some thread has claimed the periodic line, later calls need not
// take the slow path for it.
void set_due_time(store::Row &row, bool average_is_claimed) {
    row.state.average_is_due.store_relaxed(average_is_claimed);
    row.due_ns.store_relaxed(lesser(average_is_claimed ? never : average_due_ns(row),
                                    row.state.rate_limit.summary_due_ns()));
}

// With the row's lock held.
bool is_average_due(const store::Row &row, uint64_t now_ns) {
    return row.state.window.has_begun && is_due(average_due_ns(row), now_ns) &&
           row.enabled.load_relaxed();
}

// With `building` held. The row's lock is free while the histogram is read, so no call waits for
// that.
void close_window(store::Row &row, uint64_t now_ns, bool is_last = false) {
    uint64_t began_ns = never;
    {
        const os::LockGuard guard(row.lock);
        if (is_average_due(row, is_last ? never - 1 : now_ns))
            began_ns = row.state.window.began_ns;
    }
    const bool posted =
        began_ns != never && post_average(row, saturating_subtract(now_ns, began_ns));
    const os::LockGuard guard(row.lock);
    if (posted)
        row.state.window.began_ns = now_ns;
    if (row.state.window.has_begun)
        set_due_time(row, false);
}

enum class Average { not_due, newly_due, still_due };

// Posts the summary if it is due, and says whether the periodic line is. A call passes its start as
// `began_ns`, and a tick passes `never`.
Average check_due(store::Row &row, uint64_t began_ns, uint64_t now_ns) {
    const os::LockGuard guard(row.lock);
    post_summary_if_due(row, now_ns);
    store::Window &window = row.state.window;
    // Only a call begins the first window. Until then `due_ns` stays 0, so that the call comes
    // here.
    if (!window.has_begun && began_ns == never)
        return Average::not_due;
    if (!window.has_begun) {
        window.has_begun = true;
        window.began_ns = began_ns;
    }
    const bool was_due = row.state.average_is_due.load_relaxed();
    const bool due = is_average_due(row, now_ns);
    set_due_time(row, due);
    return !due ? Average::not_due : was_due ? Average::still_due : Average::newly_due;
}

void try_to_close_window(store::Row &row, uint64_t now_ns) {
    if (const os::TryLockGuard turn(building); turn.is_held())
        return close_window(row, now_ns);
    const os::LockGuard guard(row.lock);
    set_due_time(row, false);
}

} // namespace

bool admit_line(store::Row &row, log::Severity severity, uint64_t ns, uint64_t now_ns) {
    // The summary is of earlier calls, so it comes before this call's line.
    post_summary_if_due(row, now_ns);
    log::RateLimit &limit = row.state.rate_limit;
    const bool is_admitted = limit.admit(severity, ns, now_ns, row.settings.burst);
    row.due_ns.store_relaxed(lesser(row.due_ns.load_relaxed(), limit.summary_due_ns()));
    return is_admitted;
}

bool admit_culprits_line(store::Row &row, log::Severity severity, uint64_t ns, uint64_t now_ns) {
    post_summary_if_due(row, now_ns);
    return row.state.rate_limit.admit_culprit(severity, ns, now_ns, row.settings.burst);
}

void post_due_lines(store::Row &row, uint64_t began_ns, uint64_t now_ns) {
    const Average average = check_due(row, lesser(began_ns, never - 1), now_ns);
    if (average != Average::newly_due)
        return;
    // This is read after the row was marked as due. delegate_averages clears it and then checks the
    // marks. So one of the two threads sees to the line.
    os::Event *tick = ticker.load_seq_cst();
    if (tick == nullptr)
        return try_to_close_window(row, now_ns);
    if (!averages_requested.exchange(true))
        tick->signal();
}

void delegate_averages(os::Event *tick) {
    averages_requested.store_relaxed(false);
    if (ticker.exchange(tick) == nullptr || tick != nullptr ||
        !store::timing_has_begun.load_relaxed())
        return;
    store::for_each_row([](store::Row &row) {
        const os::LockGuard guard(row.lock);
        if (row.state.average_is_due.load_relaxed())
            set_due_time(row, false);
    });
}

bool take_request_for_averages() {
    return averages_requested.exchange(false);
}

void set_interval_in_code(store::Row &row, uint32_t timer, uint64_t interval_ns) {
    interval_ns = greater(interval_ns, shortest_interval_in_code_ns);
    const os::LockGuard guard(row.lock);
    if (interval_ns < row.interval_in_code_ns ||
        (interval_ns > row.interval_in_code_ns && timer == row.interval_giver)) {
        row.interval_in_code_ns = interval_ns;
        row.interval_giver = timer;
        row.due_ns.store_relaxed(0);
    }
}

void write_due_lines(uint64_t now_ns) {
    // Each tick goes on from where the last one ran out of room in the queue, so that no row is
    // always left out.
    static constinit os::Atomic<uint32_t> first;
    const uint32_t count = store::rows.size() + 1;
    for (uint32_t step = 0, from = first.load_relaxed(); step < count; step++) {
        const uint32_t index = (from + step) % count;
        store::Row &row = index == 0 ? store::other_row() : store::rows[index];
        if (now_ns < row.due_ns.load_relaxed() && !row.state.average_is_due.load_relaxed())
            continue;
        if (!log::has_spare_room())
            return first.store_relaxed(index);
        if (check_due(row, never, now_ns) != Average::not_due)
            try_to_close_window(row, now_ns);
        log::flush();
    }
    first.store_relaxed(0);
}

void write_last_averages() {
    store::for_each_row([](store::Row &row) {
        {
            const os::LockGuard guard(row.lock);
            if (!is_average_due(row, never - 1))
                return;
        }
        {
            const os::LockGuard guard(building);
            close_window(row, os::now(), true);
        }
        log::flush();
    });
}

void write_all_summaries() {
    store::for_each_row([](store::Row &row) {
        {
            const os::LockGuard guard(row.lock);
            post_summary(row);
        }
        log::flush();
    });
}

void rouse_rows() {
    store::for_each_row([](store::Row &row) { row.due_ns.store_relaxed(0); });
}

void restart_row_times() {
    log::restart_process_allowances();
    store::for_each_row([](store::Row &row) {
        const os::LockGuard guard(row.lock);
        row.state.window.has_begun = false;
        row.state.average_is_due.store_relaxed(false);
        row.state.rate_limit.restart();
        row.due_ns.store_relaxed(0);
    });
}

} // namespace latmet::report
