#include "timers/call.hpp"

#include "log/lines.hpp"
#include "log/sink.hpp"
#include "os/threads.hpp"
#include "report/due_lines.hpp"
#include "store/first_call.hpp"
#include "store/site.hpp"
#include "store/slow_calls.hpp"
#include "timers/cause.hpp"

namespace latmet::timers {
namespace {

// With no limit given, a slow call gets only a note up to here.
constexpr uint64_t default_warning_limit_ns = 3 * second;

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

log::Severity severity_of(const store::Row &row, const Timing &timing) {
    const bool has_limit = row.given_limit_ns(timing.limit_in_code_ns) != settings::unset;
    return has_limit || timing.ns > default_warning_limit_ns ? log::Severity::warning
                                                             : log::Severity::note;
}

// With the row's lock held.
void book_slow_call(store::Row &row, const Timing &timing, const Particulars &particulars,
                    const os::Usage &used) {
    row.state.slow_count++;
    row.state.slow_ns += timing.ns;
    log::CallDetails call{row.path, particulars.label.text(), timing.ns, particulars.began_wall_ns};
    if (call.began_wall_ns == 0)
        call.began_wall_ns = os::wall_time_ago(timing.ns);
    const uint32_t thread =
        store::current_thread != nullptr ? store::current_thread->id : os::thread_id();
    store::remember_slow_call({&row, thread, timing.ns, call.began_wall_ns, particulars.label});

    const log::Severity severity = severity_of(row, timing);
    if (!row.state.rate_limit.admit(severity, timing.ns, timing.end_ns, row.settings.burst))
        return;
    char name[store::max_name_size];
    if (particulars.name_as_passed != nullptr) {
        call.name = format::clean_terminated(particulars.name_as_passed, {name, sizeof name});
        call.label = {};
    }
    log::post_slow(severity, call, timing.nested_ns, used);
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
    const os::Usage used =
        slow && row.cause.get() ? usage_since(particulars.baseline, timing.ns) : os::Usage();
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
            book_slow_call(row, timing, particulars, used);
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
