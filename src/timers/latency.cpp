#include "timers/latency.hpp"

#include "log/sink.hpp"
#include "report/abandoned.hpp"
#include "report/due_lines.hpp"
#include "store/bounds.hpp"
#include "store/name_index.hpp"
#include "store/rows.hpp"
#include "store/timer_marks.hpp"

namespace latmet::timers {
namespace {

// A plug-in's timers are new each time that it is loaded. Timers past this many get no cells.
constexpr uint32_t max_timers_with_cells = 65535;
constexpr unsigned lock_bits = 6;

struct alignas(os::cache_line) SpacedLock : os::Lock {};

// A metric's lock is one of these, chosen by its address. It cannot be inside the metric, which the
// host may free or overwrite.
constinit SpacedLock locks[size_t{1} << lock_bits];
constinit os::Atomic<uint32_t> timers_numbered;

os::Lock &lock_of(const Metric &metric) {
    return locks[store::place_of(static_cast<uint32_t>(os::word_of(&metric) / 8), lock_bits)];
}

// False before the metric's first start. Also false in a fork child, which must not count its
// parent's calls.
bool is_begun(const Metric &metric) {
    return metric.fork_generation.load_acquire() == os::fork_generation(); // pairs with begin
}

// With the metric's lock held.
void begin(Metric &metric, uint64_t start_ns) {
    if (is_begun(metric))
        return;
    metric.cells = nullptr;
    metric.count = 0;
    metric.total_ns = {};
    metric.interval_began_ns.store_relaxed(start_ns);
    metric.fork_generation.store_release(os::fork_generation());
}

// Gives the metric its site and its number, if it has none yet. Returns null for an empty name.
store::Site *name_metric(Metric &metric, const char *name) {
    if (store::Site *site = metric.site.load_acquire()) // pairs with the store below
        return site;
    store::Site *site = store::site_named(name, store::Origin::literal);
    if (site == nullptr)
        return nullptr;
    const bool has_own_row = &store::row_of(*site) != &store::other_row();
    const os::LockGuard guard(lock_of(metric));
    if (metric.site.load_relaxed() == nullptr) {
        // A timer with no number has no cells, so each of its calls is counted as an overflow.
        if (has_own_row && timers_numbered.load_relaxed() < max_timers_with_cells)
            metric.index.store_relaxed(timers_numbered.add_fetch(1));
        metric.site.store_release(site);
    }
    return metric.site.load_relaxed();
}

store::LatencyCell *add_cell(store::Thread &thread, const Metric &metric, store::Site &site) {
    store::LatencyCell *cell = metric.index.load_relaxed() != 0
                                   ? thread.latency_cells.make(metric.index.load_relaxed())
                                   : nullptr;
    if (cell != nullptr) {
        cell->index = metric.index.load_relaxed();
        cell->site = &site;
        cell->call.row.store_relaxed(&store::row_of(site));
        cell->next_in_thread = thread.first_latency_cell.load_relaxed();
        thread.first_latency_cell.store_release(cell); // pairs with for_each_latency_call
    }
    return cell;
}

// With the metric's lock held. A cell that cannot be read just now goes into the next interval.
void collect_cells(Metric &metric) {
    for (store::LatencyCell *cell = metric.cells; cell != nullptr; cell = cell->next_in_timer) {
        const store::CallSums sums = cell->sums.take();
        metric.count += sums.count;
        metric.total_ns += sums.ns;
    }
}

// With the metric's lock held. Returns the interval's mean in seconds.
double close_interval(Metric &metric, uint64_t now_ns, latmet_closed_fn_ *closed) {
    collect_cells(metric);
    const double mean_ns = metric.total_ns.to_double() / static_cast<double>(metric.count);
    const uint32_t nsec = metric.total_ns.divide(second);
    closed(reinterpret_cast<latmet_metric_ *>(&metric), metric.total_ns.saturated(), nsec,
           metric.count, now_ns);
    metric.count = 0;
    metric.total_ns = {};
    metric.interval_began_ns.store_relaxed(
        greater(now_ns, metric.interval_began_ns.load_relaxed()));
    return mean_ns / static_cast<double>(second);
}

// Returns the interval's mean if this call closes it, and otherwise 0. The call is added under the
// lock, so that it falls in the interval that it closes, and not in one that another thread has
// just closed.
double add_to_interval(Metric &metric, const Timing &timing, uint64_t interval_ns,
                       latmet_closed_fn_ *closed) {
    const os::LockGuard guard(lock_of(metric));
    begin(metric, timing.end_ns - timing.ns);
    // An interval that began after this call ended was usually begun by another thread. But if its
    // beginning is still in the future, the clock has gone back.
    if (timing.end_ns < metric.interval_began_ns.load_relaxed() &&
        os::now() < metric.interval_began_ns.load_relaxed())
        metric.interval_began_ns.store_relaxed(timing.end_ns - timing.ns);
    metric.count++;
    metric.total_ns += timing.ns;
    const bool due =
        saturating_subtract(timing.end_ns, metric.interval_began_ns.load_relaxed()) >= interval_ns;
    return due ? close_interval(metric, timing.end_ns, closed) : 0;
}

[[gnu::always_inline]] inline uint64_t open_with_cause(store::Thread &thread,
                                                       store::LatencyCell &cell) {
    const uint64_t now_ns = start_with_baseline(thread);
    cell.baseline.store(thread.usage);
    cell.call.open((now_ns + 1) | store::CallSlot::has_baseline, now_ns);
    store::mark_timer(&cell, now_ns);
    return now_ns;
}

// Returns the time of the start. If the row is switched off, the cell stays closed.
uint64_t open_cell(store::Thread &thread, store::LatencyCell &cell) {
    const store::Row &row = *cell.call.row.load_as_writer();
    thread.last_latency_cell = &cell;
    cell.call.close();
    if (!row.enabled.load_relaxed())
        return os::now();
    thread.prepare_for_sampling();
    if (row.cause.load_relaxed())
        return open_with_cause(thread, cell);
    const uint64_t now_ns = os::now();
    cell.call.open(now_ns + 1, now_ns);
    store::mark_timer(&cell, now_ns);
    return now_ns;
}

[[gnu::cold]] void start_without_cell(Metric &metric, void *start, const char *name) {
    store::begin_timing();
    store::Site *site = name != nullptr ? name_metric(metric, name) : nullptr;
    store::Thread *thread = site != nullptr ? store::this_thread() : nullptr;
    // begin_timing may have called the host's logger, and that may have used this same timer.
    if (thread != nullptr && cell_of(*thread, metric) != nullptr)
        return start_any_latency(metric, start, name);
    store::LatencyCell *cell = thread != nullptr ? add_cell(*thread, metric, *site) : nullptr;
    if (site != nullptr && cell == nullptr && site->row.load_relaxed() != nullptr)
        store::note_bound(metric.index.load_relaxed() != 0 ? stats::Bound::memory
                                                           : stats::Bound::rows);

    const uint64_t now_ns = cell != nullptr ? open_cell(*thread, *cell) : os::now();
    store_start(start, now_ns + 1);
    if (is_begun(metric) && cell == nullptr)
        return;
    const os::LockGuard guard(lock_of(metric));
    begin(metric, now_ns);
    if (cell != nullptr) {
        cell->next_in_timer = metric.cells;
        metric.cells = cell;
    }
}

// Returns the interval's mean if this call closes it, and otherwise 0. It usually takes no lock.
double add_to_average(const LatencyEnd &end, store::LatencyCell *cell, const Timing &timing) {
    const uint64_t began_ns = end.metric.interval_began_ns.load_relaxed();
    if (cell != nullptr)
        cell->closes_ns = 0;
    const bool may_be_over = timing.end_ns - began_ns >= end.interval_ns;
    const bool fits_cell = cell != nullptr && cell->interval_ns == end.interval_ns &&
                           timing.ns < store::IntervalSums::total_limit_ns / 2;
    if (may_be_over || !fits_cell)
        return add_to_interval(end.metric, timing, end.interval_ns, end.closed);
    cell->closes_ns = saturating_add(began_ns, end.interval_ns);
    cell->sums.add(timing.ns);
    return 0;
}

void book_in_row(const LatencyEnd &end, store::Site &site, const Timing &timing, uintptr_t stack) {
    store::begin_timing();
    store::Row &row = store::row_of(site);
    store::Tree &tree = store::own_state->tree;
    store::LatencyCell *cell = cell_of(*store::own_state, end.metric);
    if (cell == nullptr || cell->interval_ns != end.interval_ns)
        report::set_interval_in_code(row, end.metric.index.load_relaxed(), end.interval_ns);
    os::Usage baseline;
    if (cell != nullptr) {
        cell->interval_ns = end.interval_ns;
        const uint64_t generation = cell->call.generation.load_as_writer();
        if (generation == 0) // the row was off when the call began
            return;
        baseline = cell->baseline.load(generation);
        cell->call.ended_ns.store_relaxed(timing.end_ns);
        cell->call.close();
        if (store::Node *node = tree.find(tree.innermost(), site, store::Kind::flat))
            cell->node = node;
        if (try_to_book_any_timer(site, timing, false))
            return;
    }
    FinishedCall call{.timing = timing,
                      .extent = cell != nullptr ? Extent::thread : Extent::recorded,
                      .baseline = baseline};
    book_flat_call(site, row, call, stack);
}

} // namespace

void start_with_cause(store::Thread &thread, store::LatencyCell &cell, void *start) {
    store_start(start, open_with_cause(thread, cell) + 1);
}

void start_any_latency(Metric &metric, void *start, const char *name) {
    store::LatencyCell *cell = name != nullptr ? cell_of(*store::own_state, metric) : nullptr;
    // A second start with no end between is misuse. That can be told only with the macros, which
    // pass a name, because only their start variable is known to begin as zero.
    if (name != nullptr && load_start(start) != 0) {
        os::health.misuse.add_fetch(1);
        store_start(start, 0);
    }
    if (cell == nullptr)
        return start_without_cell(metric, start, name);
    if (cell->call.is_open() && report::abandon(*cell, *store::own_state)) {
        cell->call.close();
        log::flush();
        return start_any_latency(metric, start, name);
    }
    store_start(start, open_cell(*store::own_state, *cell) + 1);
}

latmet_latency_bits_ end_any_latency(const LatencyEnd &end, uint64_t now_ns, uintptr_t stack) {
    const uint64_t started = load_start(end.start);
    if (started == 0) {
        os::health.misuse.add_fetch(1);
        return {0, 0};
    }
    store_start(end.start, 0);
    const Timing timing{duration_between(started - 1, now_ns), now_ns};
    const double average_sec = add_to_average(end, cell_of(*store::own_state, end.metric), timing);
    if (store::Site *site = end.metric.site.load_acquire()) // pairs with name_metric
        book_in_row(end, *site, timing, stack);
    return {timing.ns, bit_cast<uint64_t>(average_sec)};
}

} // namespace latmet::timers
