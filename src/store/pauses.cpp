#include "store/pauses.hpp"

#include "log/sink.hpp"
#include "os/clock.hpp"
#include "os/proc.hpp"
#include "os/seccomp.hpp"
#include "os/thread_facts.hpp"
#include "os/threads.hpp"

namespace latmet::store {
namespace {

// A shorter delay may be due to the machine, or to a cgroup's CPU quota.
constexpr uint64_t shortest_pause_ns = 200 * millisecond;
constexpr size_t pauses_kept = 16;

// One sleep of the tick thread, or one spell of its work. The turn should end at `due_ns`, and a
// pause is suspected if it has not ended by `too_late_ns`. Times are of the monotonic clock.
struct Turn {
    uint64_t began_ns = 0;
    uint64_t due_ns = 0;
    uint64_t too_late_ns = never;

    // The witness is a thread that should sleep through the turn. These are its figures at the
    // start.
    uint32_t witness = 0;
    bool is_work = false;
    uint32_t writer_wakes = 0;
    uint64_t runqueue_ns = 0;
    uint64_t waits = 0;
    uint64_t expected_waits = 0; // how often it means to leave the CPU during the turn

    uint64_t others_wait_until_ns = 0; // see check_for_pause_after_call
};

// A pause began at some time between the first two. Times are of the clock that times calls.
struct Pause {
    uint64_t earliest_start_ns = 0;
    uint64_t latest_start_ns = 0;
    uint64_t end_ns = 0;
};

constinit os::Lock pauses_lock;
constinit Turn current_turn;
constinit os::Atomic<uint64_t> too_late_ns{never}; // current_turn's, until a pause is found in it
constinit Pause pauses[pauses_kept];
constinit size_t pause_count;
constinit uint64_t last_resumed_ns; // by the monotonic clock
constinit os::Atomic<uint64_t> last_end_ns;

constinit os::Atomic<uint32_t> waiting_writer;
constinit os::Atomic<uint32_t> writer_wakes;

bool read_waits(uint32_t thread, uint64_t &waits) {
    return os::read_status(thread, "voluntary_ctxt_switches:", waits);
}

// A stop wakes every thread, so each leaves the CPU once more than it meant to. The sink thread is
// no witness if it was woken for a line.
bool witness_was_stopped(const Turn &turn) {
    uint64_t waits = 0;
    return read_waits(turn.witness, waits) && waits > turn.waits + turn.expected_waits &&
           (!turn.is_work || writer_wakes.load_seq_cst() == turn.writer_wakes);
}

void remember_pause(const Turn &turn, uint64_t resumed_ns) {
    const uint64_t now_ns = os::now();
    const uint64_t monotonic_ns = os::monotonic_ns();
    const auto timed = [&](uint64_t ns) { return saturating_subtract(now_ns, monotonic_ns - ns); };
    // The pause's start is uncertain, since work can outlast its period. A call counts as paused
    // only if it began before the midpoint of `due_ns` and the resumption.
    const uint64_t surely_begun_ns = turn.due_ns + (resumed_ns - turn.due_ns) / 2;
    pauses[pause_count++ % pauses_kept] = {timed(turn.began_ns), timed(surely_begun_ns),
                                           timed(resumed_ns)};
    last_resumed_ns = resumed_ns;
    last_end_ns.store_relaxed(timed(resumed_ns));
    log::post(LOG_WARNING, log::PausedEvent{resumed_ns - turn.due_ns, resumed_ns - turn.began_ns});
}

// Ages on a replaced clock say nothing about real time.
bool can_tell() {
    return os::clock_state.kind.load_relaxed() != os::ClockKind::replaced && os::may_read_files();
}

// Records a pause if the current turn is too late. The kernel counts a thread's wait for a CPU only
// when that wait is over. So only the tick thread itself can rule out such a wait, and judge its
// sleep by lateness alone. In every other case, the witness must have been stopped.
void judge_turn(bool as_ticker) {
    const uint64_t now_ns = os::monotonic_ns();
    if (now_ns < too_late_ns.load_acquire() || !can_tell()) // pairs with both stores below
        return;
    Turn turn;
    {
        const os::LockGuard guard(pauses_lock);
        turn = current_turn;
    }
    const bool is_own_sleep = as_ticker && !turn.is_work;
    uint64_t runqueue_ns = 0;
    if ((!is_own_sleep && !witness_was_stopped(turn)) ||
        !os::read_runqueue_time(is_own_sleep ? 0 : turn.witness, runqueue_ns))
        return;
    const uint64_t resumed_ns = saturating_subtract(now_ns, runqueue_ns - turn.runqueue_ns);
    const os::LockGuard guard(pauses_lock);
    // Another thread may have found this pause first, or the pause may have spanned two turns.
    if (resumed_ns < turn.too_late_ns || turn.began_ns < last_resumed_ns)
        return;
    remember_pause(turn, resumed_ns);
    if (turn.began_ns == current_turn.began_ns)
        too_late_ns.store_release(never);
}

// The new turn's figures are read before the old turn is judged. So a pause in between falls in
// both turns, rather than in neither.
void begin_turn(Turn turn, uint64_t period_ns) {
    const uint32_t thread = turn.is_work ? turn.witness : 0;
    if (turn.witness != 0 && os::read_runqueue_time(thread, turn.runqueue_ns) &&
        read_waits(thread, turn.waits))
        turn.too_late_ns = turn.due_ns + greater(period_ns, shortest_pause_ns);
    judge_turn(true);
    const os::LockGuard guard(pauses_lock);
    turn.began_ns = lesser(greater(turn.began_ns, last_resumed_ns), turn.due_ns);
    current_turn = turn;
    too_late_ns.store_release(turn.too_late_ns);
}

bool is_asleep(uint32_t thread) {
    os::ThreadStat stat;
    return thread != 0 && os::read_stat(thread, stat) && stat.state == 'S';
}

} // namespace

void note_ticker_sleeps(uint64_t wake_ns, uint64_t period_ns) {
    const uint64_t now_ns = os::monotonic_ns();
    begin_turn({.began_ns = now_ns,
                .due_ns = greater(wake_ns, now_ns),
                .witness = can_tell() ? os::thread_id() : 0,
                .expected_waits = 1},
               period_ns);
}

void note_ticker_sleeps_on() {
    const os::LockGuard guard(pauses_lock);
    current_turn.expected_waits++;
}

void note_ticker_works(uint64_t period_ns) {
    Turn turn{.began_ns = os::monotonic_ns(), .is_work = true};
    turn.due_ns = turn.began_ns + period_ns;
    turn.writer_wakes = writer_wakes.load_seq_cst();
    const uint32_t writer = waiting_writer.load_seq_cst();
    turn.witness = can_tell() && is_asleep(writer) ? writer : 0;
    begin_turn(turn, period_ns);
}

void note_ticker_ends() {
    begin_turn({}, 0);
}

void note_writer_waits() {
    waiting_writer.exchange(os::thread_id());
}

void note_writer_wakes() {
    waiting_writer.exchange(0);
    writer_wakes.add_fetch(1);
}

void check_for_pause() {
    if (too_late_ns.load_acquire() != never) // as in judge_turn
        judge_turn(false);
}

void check_for_pause_after_call() {
    check_for_pause();
    const uint64_t overdue_ns = too_late_ns.load_acquire();
    if (overdue_ns == never || os::monotonic_ns() < overdue_ns || !can_tell())
        return;
    uint64_t deadline_ns = 0;
    {
        // All callers share one deadline, so a tick thread that is starved costs only one wait.
        const os::LockGuard guard(pauses_lock);
        if (!current_turn.is_work && current_turn.others_wait_until_ns == 0)
            current_turn.others_wait_until_ns = os::monotonic_ns() + 20 * millisecond;
        deadline_ns = current_turn.others_wait_until_ns;
    }
    os::poll_until(deadline_ns, [&] { return too_late_ns.load_acquire() != overdue_ns; });
}

uint64_t paused_since(uint64_t start_ns) {
    if (start_ns >= last_end_ns.load_relaxed())
        return 0;
    uint64_t ns = 0;
    const os::LockGuard guard(pauses_lock);
    for (const Pause &pause : Slice<Pause>{pauses, lesser(pause_count, pauses_kept)}) {
        if (start_ns <= pause.latest_start_ns)
            ns += pause.end_ns - greater(start_ns, pause.earliest_start_ns);
    }
    return ns;
}

void forget_pauses() {
    too_late_ns.store_relaxed(never);
    waiting_writer.store_relaxed(0);
    last_end_ns.store_relaxed(0);
    pause_count = 0;
}

} // namespace latmet::store
