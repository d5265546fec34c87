#include "timers/call.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "store/bounds.hpp"
#include "store/first_call.hpp"
#include "store/rows.hpp"
#include "timers/jumps.hpp"
#include "timers/slow_call.hpp"
#include "timers/story.hpp"

namespace latmet::timers {
namespace {

store::Cell *cell_for(store::Table<store::Cell> &cells, store::Row &row, store::Calls &calls) {
    store::Cell *cell = cells.find(row.index);
    if (cell == nullptr && (cell = cells.make(row.index)) != nullptr)
        calls.adopt(*cell, row.lock);
    return cell;
}

void add_to_statistics(store::Row &row, store::Node *node, const Timing &timing, bool failed) {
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
    // Until timing has begun, each call must come this way and see to that.
    if (node != nullptr && cell != nullptr && failures == nullptr && !node->is_borrowed() &&
        store::timing_has_begun.load_relaxed())
        node->cell = cell;
}

// Gives the call's node, or null if it can have none.
store::Node *add_as_step(store::Tree &tree, store::Site &site, store::Row &row, uint64_t ns) {
    store::Node &scope = tree.innermost();
    store::Node *node = tree.find(scope, site, store::Kind::flat);
    const bool is_own_row = site.row.load_relaxed() == &row;
    if (node == nullptr && is_own_row)
        node = tree.add(scope, site, store::Kind::flat, row);
    if (node != nullptr && is_own_row) {
        node->add_step(scope, ns);
        return node;
    }
    scope.add_other_step(ns);
    return nullptr;
}

// `findings` is null unless the call is slow.
void note_in_row(store::Row &row, const Timing &timing, const Particulars &particulars,
                 const Findings *findings) {
    const bool among_slowest =
        !particulars.label.text().empty() && timing.ns >= row.slowest_from_ns.load_relaxed();
    if (findings == nullptr && !among_slowest)
        return;
    const os::LockGuard guard(row.lock);
    if (among_slowest) {
        row.state.slowest.add(timing.ns, particulars.label, row.settings.slowest);
        row.slowest_from_ns.store_relaxed(row.state.slowest.least_ns(row.settings.slowest));
    }
    if (findings == nullptr)
        return;
    // The summary is of earlier calls, so it comes before this one's line.
    report::post_summary_if_due(row, timing.end_ns);
    book_slow_call(row, timing, particulars, *findings);
    row.due_ns.store_relaxed(
        lesser(row.due_ns.load_relaxed(), row.state.rate_limit.summary_due_ns()));
}

// Apart, so that only a slow call needs this much stack.
[[gnu::noinline]] void book_with_findings(store::Row &row, store::Node *node, const Timing &timing,
                                          Particulars &particulars) {
    place_among_open_scopes(store::current_thread(), timing, particulars);
    const Findings findings = look_into_slow_call(row, timing, particulars);
    add_to_statistics(row, node, timing, particulars.failed);
    note_in_row(row, timing, particulars, &findings);
}

} // namespace

void book_any_call(store::Row &row, store::Node *node, const Timing &timing,
                   Particulars &particulars) {
    if (row.is_slow(timing.ns, timing.limit_in_code_ns)) {
        book_with_findings(row, node, timing, particulars);
    } else {
        add_to_statistics(row, node, timing, particulars.failed);
        note_in_row(row, timing, particulars, nullptr);
    }
    if (timing.end_ns >= row.due_ns.load_relaxed())
        report::post_due_lines(row, saturating_subtract(timing.end_ns, timing.ns), timing.end_ns);
    log::flush();
}

void book_flat_call(store::Site &site, store::Row &row, const Timing &timing,
                    Particulars &particulars, uintptr_t stack) {
    store::begin_timing();
    if (!row.enabled.load_relaxed())
        return;
    store::Node *node = nullptr;
    if (store::Thread *thread = store::this_thread()) {
        notice_jumps(*thread, {0, stack});
        node = add_as_step(thread->tree, site, row, timing.ns);
    }
    book_any_call(row, node, timing, particulars);
}

void book_any_duration(store::Site &site, uint64_t ns, bool failed, uintptr_t stack) {
    store::begin_timing();
    store::Row &row = store::row_of(site);
    if (!row.enabled.load_relaxed())
        return;
    const bool needs_time = row.due_ns.load_relaxed() != never || row.is_slow(ns, 0);
    Particulars particulars{.failed = failed};
    book_flat_call(site, row, {.ns = ns, .end_ns = needs_time ? os::now() : 0}, particulars, stack);
}

} // namespace latmet::timers
