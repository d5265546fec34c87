#include "report/due_lines.hpp"

#include "log/lines.hpp"
#include "log/sink.hpp"
#include "os/health.hpp"
#include "store/rows.hpp"

namespace latmet::report {
namespace {

constexpr uint64_t shortest_interval_in_code_ns = second;

// Too large for a small stack.
constinit os::Lock buckets_lock;
constinit stats::Bucket buckets[stats::bucket_count];

uint64_t average_due_ns(const store::Row &row) {
    const uint64_t set = row.settings.interval_ns;
    const uint64_t interval_ns = set != settings::unset ? set : row.interval_in_code_ns;
    return saturating_add(row.state.window.began_ns, interval_ns);
}

bool is_due(uint64_t due_ns, uint64_t now_ns) {
    return due_ns != never && now_ns >= due_ns;
}

// An idle window stays open, and the next call closes it.
void post_average(store::Row &row, uint64_t now_ns) {
    store::Window &window = row.state.window;
    const stats::Totals totals = row.read_totals();
    if (totals.count == window.totals_before.count)
        return;
    if (window.bands_before == nullptr)
        window.bands_before = os::run_memory.make<store::Bands>(os::Need::detail);

    const os::Hold hold(buckets_lock);
    stats::Histogram histogram;
    if (window.bands_before != nullptr)
        histogram = row.read_histogram(buckets, window.bands_before);
    else
        os::health.overflow.add(1);
    log::post_average(row.path, stats::subtract(totals, window.totals_before, histogram), histogram,
                      now_ns - window.began_ns);
    window.totals_before = totals;
    window.began_ns = now_ns;
}

} // namespace

void post_summary_if_due(store::Row &row, uint64_t now_ns) {
    if (is_due(row.state.rate_limit.summary_due_ns(), now_ns))
        log::post_summary(row.path, row.state.rate_limit.take_summary());
}

void post_due_lines(store::Row &row, uint64_t now_ns) {
    post_summary_if_due(row, now_ns);
    // Until a call begins the window, `due_ns` stays 0 to catch it.
    if (!row.state.window.has_begun)
        return;
    if (is_due(average_due_ns(row), now_ns) && row.enabled.get())
        post_average(row, now_ns);
    row.due_ns.set(lesser(average_due_ns(row), row.state.rate_limit.summary_due_ns()));
}

void set_interval_in_code(store::Row &row, uint32_t timer, uint64_t interval_ns) {
    interval_ns = greater(interval_ns, shortest_interval_in_code_ns);
    const os::Hold hold(row.lock);
    if (interval_ns < row.interval_in_code_ns ||
        (interval_ns > row.interval_in_code_ns && timer == row.interval_giver)) {
        row.interval_in_code_ns = interval_ns;
        row.interval_giver = timer;
        row.due_ns.set(0);
    }
}

void write_due_lines(uint64_t now_ns) {
    // Each tick goes on from where the last ran out of room, so that no row is always left out.
    static constinit os::Atomic<uint32_t> first;
    const uint32_t count = store::rows.size() + 1;
    for (uint32_t step = 0, from = first.get(); step < count; step++) {
        const uint32_t index = (from + step) % count;
        store::Row &row = index == 0 ? store::other_row() : store::rows[index];
        if (now_ns < row.due_ns.get())
            continue;
        if (!log::has_spare_room())
            return first.set(index);
        {
            const os::Hold hold(row.lock);
            post_due_lines(row, now_ns);
        }
        log::flush();
    }
    first.set(0);
}

void write_all_summaries() {
    store::for_each_row([](store::Row &row) {
        {
            const os::Hold hold(row.lock);
            const log::Suppressed summary = row.state.rate_limit.take_summary();
            if (summary.count != 0)
                log::post_summary(row.path, summary);
        }
        log::flush();
    });
}

void rouse_rows() {
    store::for_each_row([](store::Row &row) { row.due_ns.set(0); });
}

void restart_row_times() {
    log::restart_process_allowances();
    store::for_each_row([](store::Row &row) {
        const os::Hold hold(row.lock);
        row.state.window.has_begun = false;
        row.state.rate_limit.restart();
        row.due_ns.set(0);
    });
}

} // namespace latmet::report
