#include "report/run.hpp"

#include "format/numbers.hpp"
#include "os/clock.hpp"
#include "os/health.hpp"
#include "os/identity.hpp"
#include "report/due_lines.hpp"
#include "store/site.hpp"

#include <unistd.h>

namespace latmet::report {
namespace {

constinit os::Atomic<bool> has_begun;
constinit os::Atomic<uint64_t> began_ns;
constinit os::Atomic<uint64_t> run_id;

void restart_health() {
    os::health.misuse.store_relaxed(0);
    os::health.failures.store_relaxed(0);
    os::health.lines_suppressed.store_relaxed(0);
    os::health.lines_dropped.store_relaxed(0);
}

} // namespace

void begin_run() {
    if (has_begun.load_acquire()) // pairs with the store below
        return;
    began_ns.store_relaxed(os::now());
    has_begun.store_release(true);
}

void restart_run_times() {
    began_ns.store_relaxed(os::now());
    has_begun.store_release(true); // pairs with begin_run
    restart_row_times();
}

uint64_t uptime_ns(uint64_t now_ns) {
    return saturating_subtract(now_ns, began_ns.load_relaxed());
}

Text process_name(const settings::ProcessValues &values) {
    return format::cut(values.name.empty() ? os::program_name() : values.name,
                       store::max_name_size);
}

bool read_source(stats::Source &source, Allocator allocator) {
    const os::KeepErrno errno_kept;
    if (run_id.load_relaxed() == 0)
        run_id.compare_exchange(0, os::random_id());
    format::ShortString<16> run;
    run << format::Hex{run_id.load_relaxed(), 16};
    format::ShortString<os::max_host_name_size> host;
    os::put_host_name(host);

    const settings::InForce in_force;
    source = {process_name(settings::process_values(in_force)), static_cast<uint64_t>(getpid()),
              host.text(), run.text()};
    if (allocator.keep(source.name) && allocator.keep(source.host) && allocator.keep(source.run))
        return true;
    source = {}; // or it would point into this function's stack
    return false;
}

void restart_run() {
    has_begun.store_relaxed(false);
    run_id.store_relaxed(0);
    restart_health();
}

} // namespace latmet::report
