#include "timers/call.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "store/first_call.hpp"
#include "timers/slow_call.hpp"

namespace latmet::timers {
namespace {

store::Cell *add_cell(store::Thread &thread, store::Row &row) {
    store::Cell *cell = thread.cells.make(row.index);
    if (cell != nullptr) {
        const os::Hold hold(row.lock);
        cell->next_in_row = row.state.cells.get();
        row.state.cells.release(cell); // pairs with Row::read_band
    }
    return cell;
}

bool add_to_own_cell(store::Thread *thread, store::Row &row, const Timing &timing) {
    if (thread == nullptr)
        return false;
    store::Cell *cell = thread->cells.find(row.index);
    if (cell == nullptr)
        cell = add_cell(*thread, row);
    return cell != nullptr && cell->add(timing.ns, timing.nested_ns);
}

// With the row's lock held. The sums need no memory, so they stay exact whatever happens.
void add_to_shared_cell(store::RowState &state, const Timing &timing) {
    os::health.overflow.add(1);
    if (state.shared_bands.get() == nullptr)
        state.shared_bands.release(
            os::run_memory.make<store::Bands>(os::Need::detail)); // see read_band
    if (store::Bands *bands = state.shared_bands.get())
        bands->add(timing.ns, os::Need::detail);
    state.shared_moments.add_call(timing.ns, timing.nested_ns);
}

[[gnu::cold]] void book_any_duration(store::Row &row, uint64_t ns) {
    store::begin_timing();
    book_any_call(row, {.ns = ns, .end_ns = os::now()}, {});
}

} // namespace

void book_any_call(store::Row &row, const Timing &timing, const Particulars &particulars) {
    store::begin_timing();
    if (!row.enabled.get())
        return;
    const bool slow = row.is_slow(timing.ns, timing.limit_in_code_ns);
    const Findings findings = slow ? look_into_slow_call(row, timing, particulars) : Findings();
    const bool in_own_cell = add_to_own_cell(store::this_thread(), row, timing);
    const bool among_slowest =
        !particulars.label.text().empty() && timing.ns >= row.slowest_from_ns.get();
    if (in_own_cell && !slow && !among_slowest && timing.end_ns < row.due_ns.get())
        return;
    {
        const os::Hold hold(row.lock);
        store::RowState &state = row.state;
        if (!in_own_cell)
            add_to_shared_cell(state, timing);
        if (among_slowest) {
            state.slowest.add(timing.ns, particulars.label, row.settings.slowest);
            row.slowest_from_ns.set(state.slowest.least_ns(row.settings.slowest));
        }
        if (!state.window.has_begun) {
            state.window.has_begun = true;
            state.window.began_ns = saturating_subtract(timing.end_ns, timing.ns);
        }
        // The summary is of earlier calls, so it comes before this one's line.
        report::post_summary_if_due(row, timing.end_ns);
        if (slow)
            book_slow_call(row, timing, particulars, findings);
        report::post_due_lines(row, timing.end_ns);
    }
    log::flush();
}

void book_duration(store::Row &row, uint64_t ns) {
    const Timing timing{.ns = ns, .end_ns = row.due_ns.get() == never ? 0 : os::now()};
    if (!book_ordinary_call(store::current_thread, row, timing, false) && row.enabled.get())
        [[unlikely]]
        book_any_duration(row, ns);
}

} // namespace latmet::timers
