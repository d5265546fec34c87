#include "timers/latency.hpp"

#include "report/due_lines.hpp"
#include "store/name_index.hpp"
#include "store/rows.hpp"

namespace latmet::timers {
namespace {

// A plug-in's timers are new each time that it is loaded. Past this, they do without lanes.
constexpr uint32_t max_timers_with_lanes = 65535;
constexpr unsigned lock_bits = 6;

struct alignas(os::cache_line) SpacedLock : os::Lock {};

// Not inside the metrics, which may be freed or overwritten.
constinit SpacedLock locks[size_t{1} << lock_bits];
constinit os::Atomic<uint32_t> timers_numbered;

os::Lock &lock_of(const Metric &metric) {
    return locks[store::place_of(static_cast<uint32_t>(os::word_of(&metric) / 8), lock_bits)];
}

// False before the first start, and in a fork child, whose parent's calls are not its own.
bool is_begun(const Metric &metric) {
    return metric.fork_generation.acquire() == os::fork_generation(); // pairs with begin
}

// With the metric's lock held.
void begin(Metric &metric, uint64_t start_ns) {
    if (is_begun(metric))
        return;
    metric.lanes = nullptr;
    metric.count = 0;
    metric.total_ns = {};
    metric.interval_began_ns.set(start_ns);
    metric.fork_generation.release(os::fork_generation());
}

// Null for an empty name.
store::Row *name_metric(Metric &metric, const char *name) {
    if (store::Row *row = metric.row.acquire()) // pairs with the store below
        return row;
    store::Site *site = store::site_named(name);
    if (site == nullptr)
        return nullptr;
    store::Row &row = store::row_of(*site);
    const os::Hold hold(lock_of(metric));
    if (metric.row.get() == nullptr) {
        // With no lane, each call comes this way and is counted as an overflow.
        if (&row != &store::other_row() && timers_numbered.get() < max_timers_with_lanes)
            metric.index.set(timers_numbered.add(1));
        metric.row.release(&row);
    }
    return metric.row.get();
}

store::Lane *add_lane(store::Thread &thread, const Metric &metric) {
    store::Lane *lane = metric.index.get() != 0 ? thread.lanes.make(metric.index.get()) : nullptr;
    if (lane != nullptr) {
        lane->next_in_thread = thread.first_lane.get();
        thread.first_lane.release(lane); // pairs with for_each_open_call
    }
    return lane;
}

// With the metric's lock held. A lane that cannot be read just now goes into the next interval.
void collect_lanes(Metric &metric) {
    for (store::Lane *lane = metric.lanes; lane != nullptr; lane = lane->next_in_timer) {
        os::Versioned<2>::Words sums;
        if (!lane->sums.read(sums))
            continue;
        metric.count += sums[store::Lane::count] - lane->taken[store::Lane::count];
        metric.total_ns += sums[store::Lane::total_ns] - lane->taken[store::Lane::total_ns];
        memcpy(lane->taken, sums, sizeof sums);
    }
}

// With the metric's lock held. Gives the interval's mean in seconds.
double close_interval(Metric &metric, uint64_t now_ns, latmet_closed_fn_ *closed) {
    collect_lanes(metric);
    const double mean_ns = metric.total_ns.to_double() / static_cast<double>(metric.count);
    const uint32_t nsec = metric.total_ns.divide(second);
    closed(reinterpret_cast<latmet_metric_ *>(&metric), metric.total_ns.saturated(), nsec,
           metric.count, now_ns);
    metric.count = 0;
    metric.total_ns = {};
    metric.interval_began_ns.set(greater(now_ns, metric.interval_began_ns.get()));
    return mean_ns / static_cast<double>(second);
}

// Gives the mean if this call closes the interval. The call is added only under the lock, so that
// no other thread can take it into an interval which that one closes first.
double add_to_interval(Metric &metric, const Timing &timing, uint64_t interval_ns,
                       latmet_closed_fn_ *closed) {
    const os::Hold hold(lock_of(metric));
    begin(metric, timing.end_ns - timing.ns);
    // A later start is usually another thread's closing. If it is still to come, the clock went
    // back.
    if (timing.end_ns < metric.interval_began_ns.get() &&
        os::now() < metric.interval_began_ns.get())
        metric.interval_began_ns.set(timing.end_ns - timing.ns);
    metric.count++;
    metric.total_ns += timing.ns;
    const bool due =
        saturating_subtract(timing.end_ns, metric.interval_began_ns.get()) >= interval_ns;
    return due ? close_interval(metric, timing.end_ns, closed) : 0;
}

} // namespace

void start_any_latency(Metric &metric, void *start, const char *name) {
    store::begin_timing();
    store::Row *row = name != nullptr ? name_metric(metric, name) : nullptr;
    store::Thread *thread = row != nullptr ? store::this_thread() : nullptr;
    store::Lane *lane = lane_of(thread, metric);
    const bool needs_lane = thread != nullptr && lane == nullptr;
    if (needs_lane)
        lane = add_lane(*thread, metric);
    store::Lane *new_lane = needs_lane ? lane : nullptr;
    // Only the macro's start variable is known to have begun as zero.
    if (name != nullptr && load_start(start) != 0)
        os::health.misuse.add(1);
    if (row != nullptr && lane == nullptr)
        os::health.overflow.add(1);
    if (lane != nullptr)
        lane->call.close();

    const uint64_t now_ns =
        lane != nullptr ? open_lane(*thread, *lane, *row, os::now()) : os::now();
    store_start(start, now_ns + 1);
    if (is_begun(metric) && new_lane == nullptr)
        return;
    const os::Hold hold(lock_of(metric));
    begin(metric, now_ns);
    if (new_lane != nullptr) {
        new_lane->next_in_timer = metric.lanes;
        metric.lanes = new_lane;
    }
}

latmet_latency_ end_any_latency(Metric &metric, void *start, uint64_t now_ns, uint64_t interval_ns,
                                latmet_closed_fn_ *closed) {
    const uint64_t started = load_start(start);
    if (started == 0) {
        os::health.misuse.add(1);
        return {0, 0};
    }
    store_start(start, 0);
    const Timing timing{duration_between(started - 1, now_ns), now_ns};
    const double average_sec = add_to_interval(metric, timing, interval_ns, closed);

    store::Row *row = metric.row.acquire(); // pairs with name_metric
    if (row == nullptr)
        return {timing.ns, average_sec};
    store::Lane *lane = lane_of(store::current_thread, metric);
    if (lane == nullptr || lane->interval_ns != interval_ns)
        report::set_interval_in_code(*row, metric.index.get(), interval_ns);
    if (lane != nullptr) {
        lane->interval_ns = interval_ns;
        close_lane(store::current_thread, *lane, *row, timing);
    } else {
        book_any_call(*row, timing, {});
    }
    return {timing.ns, average_sec};
}

void book_any_lane_call(const store::Lane &lane, const Timing &timing) {
    Particulars particulars;
    particulars.baseline = lane.baseline;
    particulars.call = &lane.call;
    book_any_call(*lane.call.row.get(), timing, particulars);
}

} // namespace latmet::timers
