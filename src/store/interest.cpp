#include "store/interest.hpp"

#include "store/timer_marks.hpp"

namespace latmet::store {
namespace {

using settings::Stack;

constexpr uint64_t shortest_polling_interval_ns = 20 * millisecond;
// For a classic timer that has never ended, whose limit is unknown.
constexpr uint64_t first_interval_ns = 100 * millisecond;

constinit os::Atomic<uint64_t> shortest_interval_ns{never};

// Returns whether it changed the value.
bool lower_to(os::Atomic<uint64_t> &value, uint64_t lower) {
    for (uint64_t seen = value.load_relaxed(); lower < seen; seen = value.load_relaxed()) {
        if (value.compare_exchange(seen, lower))
            return true;
    }
    return false;
}

uint64_t half_of(uint64_t limit_ns) {
    return limit_ns != never ? limit_ns / 2 : never;
}

bool any_rule_asks() {
    return any_cause.load_relaxed() || highest_stack.load_relaxed() != Stack::off;
}

void poll_at_least_every(uint64_t interval_ns) {
    if (lower_to(shortest_interval_ns, greater(interval_ns, shortest_polling_interval_ns)))
        monitor_wakeup.signal();
}

} // namespace

Interest interest_in(const CallView &call) {
    Interest interest{any_cause.load_relaxed(), highest_stack.load_relaxed(),
                      lesser(half_of(call.limit_ns), first_interval_ns)};
    if (const Row *end_row = call.end_row) {
        interest = {call.row->cause.load_relaxed() || end_row->cause.load_relaxed(),
                    greater(call.row->stack.load_relaxed(), end_row->stack.load_relaxed()),
                    half_of(call.limit_ns)};
    }
    const bool asks = interest.cause || interest.stack != Stack::off;
    return asks && !call.is_span() && call.row->enabled.load_relaxed() ? interest : Interest();
}

uint64_t polling_interval_ns() {
    return shortest_interval_ns.load_relaxed();
}

void note_limit(Row &row, uint64_t limit_in_code_ns) {
    if (limit_in_code_ns != 0 && lower_to(row.shortest_limit_in_code_ns, limit_in_code_ns))
        note_settings_of(row);
}

void note_watched_timer() {
    if (!has_watched_timers.load_relaxed() && !has_watched_timers.exchange(true) && any_rule_asks())
        poll_at_least_every(first_interval_ns);
}

void restart_interest(const settings::ProcessValues &values) {
    any_cause.store_relaxed(values.any_cause);
    any_idle.store_relaxed(values.any_idle);
    // It stays set once timers leave marks, and a timer may ask for that at any moment.
    timers_start_slowly.exchange(values.any_cause);
    if (values.any_idle || timers_leave_marks.load_seq_cst())
        have_timers_leave_marks();
    highest_stack.store_relaxed(values.highest_stack);
    shortest_interval_ns.store_relaxed(never);
    shortest_loop_limit_ns.store_relaxed(never);
    if (has_watched_timers.load_relaxed() && any_rule_asks())
        poll_at_least_every(first_interval_ns);
}

void note_settings_of(const Row &row) {
    if (!row.enabled.load_relaxed())
        return;
    const uint64_t limit_ns = row.effective_limit_ns(row.shortest_limit_in_code_ns.load_relaxed());
    const bool is_loop = row.is_loop.load_relaxed();
    if (is_loop)
        lower_to(shortest_loop_limit_ns, lesser(limit_ns, row.stuck_ns.load_relaxed()));
    if (row.asks_why() && limit_ns != never)
        poll_at_least_every(is_loop ? limit_ns / loop_observations : half_of(limit_ns));
}

} // namespace latmet::store
