#include "report/run.hpp"

#include "format/numbers.hpp"
#include "os/clock.hpp"
#include "os/health.hpp"
#include "report/due_lines.hpp"
#include "settings/values.hpp"
#include "store/site.hpp"

#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace latmet::report {
namespace {

constinit os::Atomic<bool> has_begun;
constinit os::Atomic<uint64_t> began_ns;
constinit os::Atomic<uint64_t> run_id;

uint64_t make_run_id() {
    uint64_t random = 0;
    // Early in a boot there may be no randomness yet, and the rest must do.
    syscall(SYS_getrandom, &random, sizeof random, GRND_NONBLOCK);
    const uint64_t place = os::word_of(&run_id) ^ static_cast<uint64_t>(getpid()) << 40;
    return (random ^ place ^ os::wall_ns() * 0x9e3779b97f4a7c15) | 1;
}

Text last_level_of(Text path) {
    size_t start = path.size;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return path.after(start);
}

// Daemons overwrite argv for their titles, but not the path that the kernel was asked to execute.
// Where that names a descriptor, the title's first word must do, and it is kept from then on.
Text program_name() {
    static constinit char kept[64]; // guarded by the settings' lock
    const char *executed = os::pointer_in<const char>(getauxval(AT_EXECFN));
    const Text path = executed != nullptr ? executed : "";
    if (!last_level_of(path).empty() && !path.starts_with("/proc/") &&
        !path.starts_with("/dev/fd/"))
        return last_level_of(path);
    if (kept[0] == '\0') {
        const Text title = program_invocation_name;
        const Text name = last_level_of(title.first(strcspn(title.data, " :")));
        memcpy(kept, name.data, lesser(name.size, sizeof kept - 1));
    }
    return kept;
}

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

bool read_source(stats::Source &source, Allocator allocator) {
    const os::KeepErrno errno_kept;
    if (run_id.load_relaxed() == 0)
        run_id.compare_exchange(0, make_run_id());
    format::ShortString<16> run;
    run << format::Hex{run_id.load_relaxed(), 16};
    utsname system{};
    if (uname(&system) != 0)
        os::health.failures.add_fetch(1);

    const settings::InForce in_force;
    const Text given_name = settings::process_values(in_force).name;
    source = {given_name.empty() ? program_name() : given_name, static_cast<uint64_t>(getpid()),
              system.nodename, run.text()};
    source.name = format::cut(source.name, store::max_name_size);
    if (allocator.keep(source.name) && allocator.keep(source.host) && allocator.keep(source.run))
        return true;
    source = {}; // or it would point into this frame
    return false;
}

void restart_run() {
    has_begun.store_relaxed(false);
    run_id.store_relaxed(0);
    restart_health();
}

} // namespace latmet::report
