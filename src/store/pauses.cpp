#include "store/pauses.hpp"

#include "log/lines.hpp"
#include "os/clock.hpp"
#include "os/proc.hpp"
#include "os/seccomp.hpp"
#include "os/thread_facts.hpp"
#include "os/threads.hpp"

namespace latmet::store {
namespace {

// A shorter delay can be the machine's, or a cgroup's quota.
constexpr uint64_t shortest_pause_ns = 200 * millisecond;
constexpr size_t pauses_kept = 16;

// The ticker as it went to sleep. Times are of the monotonic clock.
struct Sleep {
    uint32_t thread = 0;
    uint64_t began_ns = 0;
    uint64_t wake_ns = 0;
    uint64_t runqueue_ns = 0;
    uint64_t waits = 0;
};

// It began between the first two. Times are of the clock that times calls.
struct Pause {
    uint64_t earliest_start_ns = 0;
    uint64_t latest_start_ns = 0;
    uint64_t end_ns = 0;
};

constinit os::Lock lock;
constinit Sleep last_sleep;
// When that sleep is too long; `never` once it has been judged.
constinit os::Atomic<uint64_t> overdue_ns{never};
constinit Pause pauses[pauses_kept];
constinit size_t pause_count;
constinit os::Atomic<uint64_t> last_end_ns;

bool read_waits(uint32_t thread, uint64_t &waits) {
    return os::read_status(thread, "voluntary_ctxt_switches:", waits);
}

// A ticker that is still waiting for a CPU has none of that wait in its figures. One that was
// stopped has left the CPU twice: to sleep, and to stop.
bool has_been_stopped(const Sleep &sleep) {
    uint64_t waits = 0;
    return read_waits(sleep.thread, waits) && waits >= sleep.waits + 2;
}

void remember_pause(const Sleep &sleep, uint64_t resumed_ns) {
    const uint64_t now_ns = os::now();
    const uint64_t monotonic_ns = os::monotonic_ns();
    const auto timed = [&](uint64_t ns) { return saturating_subtract(now_ns, monotonic_ns - ns); };
    pauses[pause_count++ % pauses_kept] = {timed(sleep.began_ns), timed(sleep.wake_ns),
                                           timed(resumed_ns)};
    last_end_ns.set(timed(resumed_ns));
    log::post_pause(resumed_ns - sleep.wake_ns, resumed_ns - sleep.began_ns);
}

void judge_sleep(bool as_ticker) {
    const uint64_t now_ns = os::monotonic_ns();
    const uint64_t too_late_ns = overdue_ns.acquire(); // pairs with the store below
    if (now_ns < too_late_ns || os::clock_state.kind.get() == os::ClockKind::replaced)
        return;
    Sleep sleep;
    {
        const os::Hold hold(lock);
        sleep = last_sleep;
    }
    uint64_t runqueue_ns = 0;
    if (!os::may_read_files() || (!as_ticker && !has_been_stopped(sleep)) ||
        !os::read_runqueue_time(as_ticker ? 0 : sleep.thread, runqueue_ns))
        return;
    const uint64_t resumed_ns = saturating_subtract(now_ns, runqueue_ns - sleep.runqueue_ns);
    const os::Hold hold(lock);
    if (resumed_ns < too_late_ns || overdue_ns.get() != too_late_ns)
        return;
    remember_pause(sleep, resumed_ns);
    overdue_ns.release(never); // whoever sees this finds the pause
}

} // namespace

void expect_ticker_at(uint64_t wake_ns, uint64_t period_ns) {
    Sleep sleep{.thread = os::thread_id(), .began_ns = os::monotonic_ns()};
    sleep.wake_ns = greater(wake_ns, sleep.began_ns);
    // Without these figures, a pause cannot be told from starvation.
    if (!os::may_read_files() || !os::read_runqueue_time(0, sleep.runqueue_ns) ||
        !read_waits(0, sleep.waits))
        return;
    const os::Hold hold(lock);
    last_sleep = sleep;
    overdue_ns.set(sleep.wake_ns + greater(period_ns, shortest_pause_ns));
}

void note_ticker_awake() {
    judge_sleep(true);
    const os::Hold hold(lock);
    overdue_ns.release(never);
}

void look_for_pause() {
    if (overdue_ns.acquire() != never) // pairs with judge_sleep
        judge_sleep(false);
}

uint64_t paused_since(uint64_t start_ns) {
    if (start_ns >= last_end_ns.get())
        return 0;
    uint64_t ns = 0;
    const os::Hold hold(lock);
    for (const Pause &pause : Slice<Pause>{pauses, lesser(pause_count, pauses_kept)}) {
        if (start_ns <= pause.latest_start_ns)
            ns += pause.end_ns - greater(start_ns, pause.earliest_start_ns);
    }
    return ns;
}

void forget_pauses() {
    overdue_ns.set(never);
    last_end_ns.set(0);
    pause_count = 0;
}

} // namespace latmet::store
