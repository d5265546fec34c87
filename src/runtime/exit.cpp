#include "runtime/exit.hpp"

#include "log/sink.hpp"
#include "os/health.hpp"
#include "os/memory.hpp"
#include "report/abandoned.hpp"
#include "report/due_lines.hpp"
#include "runtime/exit_report.hpp"
#include "runtime/start.hpp"
#include "runtime/threads.hpp"
#include "runtime/tick.hpp"
#include "store/inheritance.hpp"

#include <stdlib.h>

namespace latmet::runtime {
namespace {

// Exit handlers cannot be taken back, and a daemon may set its logger at each reload.
constexpr uint32_t max_early_handlers = 32;

constinit os::Atomic<bool> armed;
constinit os::Atomic<uint32_t> early_handlers;
constinit os::Atomic<uint64_t> waited_ns;

// The child of a bare clone has its parent's state, and must leave the parent's files alone.
bool has_work() {
    return armed.load_relaxed() && has_started() && !os::forked_unannounced();
}

// Daemons call exit from signal handlers. A handler that has interrupted latmet would wait for a
// lock that its own thread holds.
bool may_take_locks() {
    return !os::LockGuard::any_here();
}

// A blocked sink delays the exit by a second in all, however often this runs.
void finish_logging() {
    if (!has_work() || !may_take_locks())
        return;
    const os::Undisturbed undisturbed;
    const uint64_t began_ns = os::monotonic_ns();
    const uint64_t deadline_ns =
        began_ns + saturating_subtract(log::sink_patience_ns, waited_ns.load_relaxed());
    store::drop_inheritance();
    report::abandon_all_calls();
    report::write_last_averages();
    report::write_all_summaries();
    stop_for_good(deadline_ns);
    log::wait_for_sink(deadline_ns);
    log::flush();
    waited_ns.add_fetch(os::monotonic_ns() - began_ns);
}

// The lowest priority open to programs, so that in a static link it follows their destructors too.
[[gnu::destructor(101)]] void finish() {
    if (!has_work())
        return;
    const os::Undisturbed undisturbed;
    os::Scratch::reuse_until_exit();
    // The figures and the report come first, since the sink may never return.
    withdraw_for_good(may_take_locks());
    if (!may_take_locks())
        return;
    store::drop_inheritance();
    write_exit_report();
    log::retire_logger();
    finish_logging();
}

} // namespace

void watch_exit() {
    armed.store_relaxed(true);
}

void finish_logging_early() {
    if (early_handlers.load_relaxed() < max_early_handlers &&
        early_handlers.add_fetch(1) <= max_early_handlers && atexit(finish_logging) != 0)
        os::health.failures.add_fetch(1);
}

} // namespace latmet::runtime
