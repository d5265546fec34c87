#include "store/row.hpp"

#include "store/first_call.hpp"
#include "store/interest.hpp"

namespace latmet::store {

void Row::apply(const settings::SiteValues &values) {
    const os::LockGuard guard(lock);
    settings = values;
    settings.slowest = values.labels ? values.slowest : 0;
    shows_labels.store_relaxed(values.labels);
    enabled.store_relaxed(values.enabled);
    cause.store_relaxed(values.cause);
    stack.store_relaxed(values.stack);
    is_idle.store_relaxed(values.idle);
    is_loop.store_relaxed(values.loop);
    const bool starts_plainly =
        values.enabled && !values.cause && !starts_are_watched.load_relaxed();
    start_work.store_relaxed(starts_plainly ? work_of_any_start() : StartWork::at_every_call);
    limit_ns.store_relaxed(values.limit_ns);
    // Time in a scope with `stuck=off` must not make its enclosing scopes look stuck. The slow path
    // sees to that, so every such call of over a millisecond takes it. Limits can be short, so
    // every idle call does.
    const uint64_t exempt_usual_ns = values.idle ? 0 : millisecond;
    const uint64_t usual_ns = values.stuck_ns == settings::meant_to_last ? exempt_usual_ns : never;
    unusual_from_ns.store_relaxed(
        values.enabled ? saturating_add(lesser(usual_ns, effective_limit_ns(0)), 1) : 0);
    stuck_ns.store_relaxed(values.stuck_ns);
    state.slowest.keep_at_most(settings.slowest);
    slowest_from_ns.store_relaxed(state.slowest.least_ns(settings.slowest));
    due_ns.store_relaxed(0);
    note_settings_of(*this);
}

Calls *Row::failed_calls() {
    struct Failed {
        CoarseHistogram coarse{};
        Calls calls{&coarse};
    };
    if (Calls *calls = state.failed_calls.load_acquire()) // pairs with the store below
        return calls;
    const os::LockGuard guard(lock);
    if (state.failed_calls.load_relaxed() == nullptr) {
        if (auto *failed = os::run_memory.make<Failed>(os::Need::structure))
            state.failed_calls.store_release(&failed->calls);
    }
    return state.failed_calls.load_relaxed();
}

stats::Totals Row::read_totals(stats::FailedCalls &failed) {
    stats::Totals totals;
    {
        // A call is counted first and marked as slow afterwards. Reading in the opposite order
        // keeps the slow count from exceeding the count.
        const os::LockGuard guard(lock);
        totals.slow_count = state.slow_count;
        totals.slow_ns = state.slow_ns;
        failed.count = state.unsorted_failures;
        failed.total_ns = state.unsorted_failures_ns;
    }
    stats::Moments sum;
    if (const Calls *calls = state.failed_calls.load_acquire()) // pairs with failed_calls
        sum = calls->moments(lock);
    failed.count += sum.count;
    failed.total_ns += sum.total;
    sum.add(state.calls.moments(lock));
    if (sum.count != 0) {
        totals.count = sum.count;
        totals.total_ns = sum.total;
        totals.self_ns = sum.total - sum.nested;
        totals.min_ns = sum.min;
        totals.max_ns = sum.max;
        totals.stddev_ns = sum.stddev();
    }
    return totals;
}

void Row::restart() {
    new (&state) RowState(state.calls.clear());
    due_ns.store_relaxed(0);
    slowest_from_ns.store_relaxed(0);
}

} // namespace latmet::store
