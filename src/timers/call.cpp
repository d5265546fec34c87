#include "timers/call.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "store/bounds.hpp"
#include "store/first_call.hpp"
#include "store/interest.hpp"
#include "store/rows.hpp"
#include "store/stuck_age.hpp"
#include "timers/jumps.hpp"
#include "timers/slow_call.hpp"
#include "timers/steps.hpp"

namespace latmet::timers {
namespace {

store::Cell *cell_for(store::Table<store::Cell> &cells, store::Row &row, store::Calls &calls) {
    store::Cell *cell = cells.find(row.index);
    if (cell == nullptr && (cell = cells.make(row.index)) != nullptr)
        calls.adopt(*cell, row.lock);
    return cell;
}

void add_to_figures(store::Row &row, store::Node *node, const Timing &timing, bool failed) {
    store::Thread *thread = store::current_thread();
    store::Calls *failures = failed ? row.failed_calls() : nullptr;
    store::Calls &calls = failures != nullptr ? *failures : row.state.calls;
    store::Cell *cell = nullptr;
    if (thread != nullptr)
        cell = cell_for(failures != nullptr ? thread->failed_cells : thread->cells, row, calls);
    if (cell == nullptr || !cell->add(timing.ns, timing.nested_ns)) {
        const os::LockGuard guard(row.lock);
        calls.add_shared(timing.ns, timing.nested_ns);
    }
    if (failed && failures == nullptr) {
        store::note_bound(stats::Bound::memory);
        const os::LockGuard guard(row.lock);
        row.state.unsorted_failures++;
        row.state.unsorted_failures_ns += timing.ns;
    }
    // Once the node has a cell, its calls take the fast path. That must wait until timing has
    // begun, since only the slow path checks for it.
    const bool is_own_node = node != nullptr && !node->is_borrowed();
    const bool is_usual_cell = cell != nullptr && failures == nullptr;
    if (is_own_node && is_usual_cell && store::timing_has_begun.load_relaxed())
        node->cell = cell;
}

// Counts a flat call as a step of the innermost scope. Returns its node, or null if it can have
// none.
store::Node *add_as_step(store::Thread &thread, store::Site &site, store::Row &row,
                         const FinishedCall &call) {
    const Timing &timing = call.timing;
    const bool is_timer = call.extent == Extent::thread;
    const uint64_t ns =
        is_timer ? step_ns_of_timer(thread, row, timing.start_ns(), timing.ns) : timing.ns;
    store::Tree &tree = thread.tree;
    store::Node &scope = tree.innermost();
    store::Node *node = tree.find(scope, site, store::Kind::flat);
    const bool is_own_row = site.row.load_relaxed() == &row;
    if (node == nullptr && is_own_row)
        node = tree.add(scope, site, store::Kind::flat, row);
    if (node == nullptr || !is_own_row) {
        scope.add_other_step(ns);
        return nullptr;
    }
    if (is_timer) {
        scope.list_timer(*node);
        node->add_timer_step(scope, ns, timing.start_ns(), timing.end_ns);
    } else {
        node->add_step(scope, ns);
    }
    return node;
}

void add_to_slowest(store::Row &row, uint64_t ns, Text label) {
    if (label.empty() || ns < row.slowest_from_ns.load_relaxed())
        return;
    const os::LockGuard guard(row.lock);
    row.state.slowest.add(ns, store::Label(label.data, label.size), row.settings.slowest);
    row.slowest_from_ns.store_relaxed(row.state.slowest.least_ns(row.settings.slowest));
}

} // namespace

bool try_to_book_any_timer(const store::Site &site, const Timing &timing, bool labelled) {
    const store::Thread &thread = *store::own_state;
    store::Node *node = node_for_ordinary(thread.tree, site, timing, labelled);
    if (node == nullptr)
        return false;
    store::Node &scope = thread.tree.innermost();
    uint64_t step_ns = timing.ns;
    if (scope.has_step_since(timing.start_ns()))
        step_ns = step_ns_of_timer(thread, *node->call.row.load_as_writer(), timing.start_ns(),
                                   timing.ns);
    book_ordinary_timer(*node, scope, timing, step_ns);
    return true;
}

void add_to_statistics(store::Row &row, store::Node *node, const FinishedCall &call) {
    add_to_figures(row, node, call.timing, call.facts.failed);
    add_to_slowest(row, call.timing.ns, call.facts.label);
}

void book_any_call(store::Row &row, store::Node *node, FinishedCall &call) {
    const Timing &timing = call.timing;
    if (call.extent == Extent::thread || call.loop_thread != 0)
        store::note_limit(row, timing.limit_in_code_ns);
    if (row.is_slow(call.busy_ns(), timing.limit_in_code_ns))
        book_slow_call(row, node, call);
    else
        add_to_statistics(row, node, call);
    if (timing.end_ns >= row.due_ns.load_relaxed())
        report::post_due_lines(row, saturating_subtract(timing.end_ns, timing.ns), timing.end_ns);
    log::flush();
}

void book_flat_call(store::Site &site, store::Row &row, FinishedCall &call, uintptr_t stack) {
    store::begin_timing();
    if (!row.enabled.load_relaxed())
        return;
    store::Node *node = nullptr;
    if (store::Thread *thread = store::this_thread()) {
        notice_jumps(*thread, {0, stack});
        node = add_as_step(*thread, site, row, call);
        if (call.extent == Extent::thread)
            call.idle_ns = store::idle_ns_inside(*thread, call.timing.start_ns());
        if (call.extent == Extent::thread && row.is_idle.load_relaxed())
            store::exempt_enclosing_calls(*thread, row, call.timing.start_ns(), call.timing.ns);
    }
    book_any_call(row, node, call);
}

void book_any_duration(store::Site &site, uint64_t ns, bool failed, uintptr_t stack) {
    store::begin_timing();
    store::Row &row = store::row_of(site);
    if (!row.enabled.load_relaxed())
        return;
    const bool needs_time = row.due_ns.load_relaxed() != never || row.is_slow(ns, 0);
    FinishedCall call{{.ns = ns, .end_ns = needs_time ? os::now() : 0}};
    call.facts.failed = failed;
    book_flat_call(site, row, call, stack);
}

} // namespace latmet::timers
