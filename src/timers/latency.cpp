#include "timers/latency.hpp"

#include "report/due_lines.hpp"
#include "store/bounds.hpp"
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
store::Site *name_metric(Metric &metric, const char *name) {
    if (store::Site *site = metric.site.acquire()) // pairs with the store below
        return site;
    store::Site *site = store::site_named(name, store::Origin::literal);
    if (site == nullptr)
        return nullptr;
    const bool has_own_row = &store::row_of(*site) != &store::other_row();
    const os::Hold hold(lock_of(metric));
    if (metric.site.get() == nullptr) {
        // With no lane, each call comes this way and is counted as an overflow.
        if (has_own_row && timers_numbered.get() < max_timers_with_lanes)
            metric.index.set(timers_numbered.add(1));
        metric.site.release(site);
    }
    return metric.site.get();
}

store::Lane *add_lane(store::Thread &thread, const Metric &metric, store::Site &site) {
    store::Lane *lane = metric.index.get() != 0 ? thread.lanes.make(metric.index.get()) : nullptr;
    if (lane != nullptr) {
        lane->site = &site;
        lane->call.row.set(&store::row_of(site));
        lane->next_in_thread = thread.first_lane.get();
        thread.first_lane.release(lane); // pairs with for_each_open_call
    }
    return lane;
}

// With the metric's lock held. A lane that cannot be read just now goes into the next interval.
void collect_lanes(Metric &metric) {
    for (store::Lane *lane = metric.lanes; lane != nullptr; lane = lane->next_in_timer) {
        for (int attempt = 0; attempt < os::max_read_attempts; attempt++) {
            const uint64_t count = lane->total_ns.version();
            uint64_t total_ns[1];
            if (!lane->total_ns.try_read(total_ns) || lane->total_ns.version() != count)
                continue;
            metric.count += count - lane->taken_count;
            metric.total_ns += total_ns[0] - lane->taken_ns;
            lane->taken_count = count;
            lane->taken_ns = total_ns[0];
            break;
        }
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
    store::Site *site = name != nullptr ? name_metric(metric, name) : nullptr;
    store::Thread *thread = site != nullptr ? store::this_thread() : nullptr;
    store::Lane *lane = lane_of(thread, metric);
    const bool needs_lane = thread != nullptr && lane == nullptr;
    if (needs_lane)
        lane = add_lane(*thread, metric, *site);
    store::Lane *new_lane = needs_lane ? lane : nullptr;
    // Only the macro's start variable is known to have begun as zero.
    if (name != nullptr && load_start(start) != 0)
        os::health.misuse.add(1);
    if (site != nullptr && lane == nullptr && site->row.get() != nullptr)
        store::note_bound(metric.index.get() != 0 ? stats::Bound::memory : stats::Bound::rows);
    if (lane != nullptr)
        lane->call.close();

    const uint64_t now_ns = lane != nullptr ? open_lane(*thread, *lane) : os::now();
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
                                latmet_closed_fn_ *closed, uintptr_t stack) {
    const uint64_t started = load_start(start);
    if (started == 0) {
        os::health.misuse.add(1);
        return {0, 0};
    }
    store_start(start, 0);
    const Timing timing{duration_between(started - 1, now_ns), now_ns};
    const double average_sec = add_to_interval(metric, timing, interval_ns, closed);

    store::Site *site = metric.site.acquire(); // pairs with name_metric
    if (site == nullptr)
        return {timing.ns, average_sec};
    store::begin_timing();
    store::Row &row = store::row_of(*site);
    store::Lane *lane = lane_of(store::current_thread, metric);
    if (lane == nullptr || lane->interval_ns != interval_ns)
        report::set_interval_in_code(row, metric.index.get(), interval_ns);
    if (lane == nullptr) {
        Particulars particulars;
        book_flat_call(*site, row, timing, particulars, stack);
        return {timing.ns, average_sec};
    }
    lane->interval_ns = interval_ns;
    if (const uint64_t generation = lane->call.generation.get()) {
        lane->call.close();
        book_any_lane_call(*lane, generation, timing.ns, now_ns, stack);
    }
    return {timing.ns, average_sec};
}

void book_any_lane_call(const store::Lane &lane, uint64_t generation, uint64_t ns, uint64_t now_ns,
                        uintptr_t stack) {
    Particulars particulars{
        .baseline = lane.baseline, .call = &lane.call, .generation = generation};
    book_flat_call(*lane.site, *lane.call.row.get(), {ns, now_ns}, particulars, stack);
}

} // namespace latmet::timers
