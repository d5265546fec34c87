#include "runtime/threads.hpp"

#include "log/lines.hpp"
#include "log/sink.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"
#include "os/health.hpp"
#include "os/threads.hpp"
#include "report/due_lines.hpp"
#include "runtime/tick.hpp"
#include "service/publisher.hpp"
#include "settings/values.hpp"
#include "store/first_call.hpp"
#include "store/pauses.hpp"

namespace latmet::runtime {
namespace {

constexpr size_t ticker_stack_size = size_t{256} * 1024;
// The host's logger runs on it.
constexpr size_t writer_stack_size = size_t{1024} * 1024;
// However long the period, the ticker looks this often whether the host still has threads.
constexpr uint64_t longest_sleep_ns = second;
constexpr uint64_t least_time_between_looks_ns = 100 * millisecond;

struct Threads {
    os::BackgroundThread ticker;
    os::BackgroundThread writer;
};

constinit os::Lock control_lock;
constinit Threads running_threads;
constinit bool stopped_for_good;
constinit bool has_told_of_handicap;
// Set by a ticker that has found the host's threads gone, for the writer.
constinit os::Atomic<bool> are_orphans;
// By the monotonic clock; 0 in a process that is no fork child.
constinit uint64_t forked_ns;
constinit os::Atomic<uint64_t> held_back_until_ns;
// Odd while the monitor is on. Each thread runs for as long as this is what it was started with.
constinit os::Atomic<uintptr_t> shift;
constinit os::Atomic<uint64_t> period_ns;
constinit os::Event wake_ticker;
// Set while starting them, which calls a malloc that the host may be timing.
constinit thread_local bool starting;

bool is_on() {
    return shift.load_relaxed() % 2 != 0;
}

bool hold_back(const settings::ProcessValues &values) {
    const bool applies = values.monitor && forked_ns != 0;
    held_back_until_ns.store_relaxed(applies ? saturating_add(forked_ns, values.monitor_delay_ns)
                                             : 0);
    return is_still_held_back();
}

bool is_over(void *own_shift) {
    return shift.load_seq_cst() != os::word_of(own_shift);
}

void end_shift_as_orphans(void *own_shift) {
    const os::LockGuard guard(control_lock);
    if (is_over(own_shift))
        return;
    stopped_for_good = true;
    report::delegate_averages(nullptr);
    are_orphans.exchange(true);
    shift.add_fetch(1);
    log::lines_waiting.signal();
}

// libc calls exit on the last thread to end. That must be the writer, which has the host's
// descriptors, and signals must reach it as they would have reached the host's last thread.
void outlive_ticker() {
    Threads ending;
    {
        const os::LockGuard guard(control_lock);
        ending = running_threads;
        running_threads = {};
    }
    ending.ticker.finish(never);
    log::delegate_writing(false);
    pthread_sigmask(SIG_SETMASK, &ending.writer.starters_mask(), nullptr);
}

// Gives false once the time has come.
bool sleep_until(uint32_t ticket, uint64_t due_ns) {
    const uint64_t wake_ns = lesser(due_ns, os::monotonic_ns() + longest_sleep_ns);
    const uint64_t step_ns = lesser(period_ns.load_relaxed(), longest_sleep_ns);
    store::note_ticker_sleeps(wake_ns, step_ns);
    log::flush();
    wake_ticker.wait(ticket, wake_ns);
    store::note_ticker_works(step_ns);
    log::flush();
    return os::monotonic_ns() < due_ns;
}

void *run_ticker(void *own_shift) {
    os::name_this_thread(service::tick_thread_name);
    os::detach_descriptors();
    // syslog, finding its socket gone, would open another and make the host use that number.
    log::keep_this_thread_out();
    uint64_t next_look_ns = 0;
    uint32_t shown_note = 0;
    for (uint64_t last_ns = os::monotonic_ns();;) {
        if (os::monotonic_ns() >= next_look_ns) {
            if (os::host_threads_have_ended(2))
                end_shift_as_orphans(own_shift);
            next_look_ns = os::monotonic_ns() + least_time_between_looks_ns;
        }
        const uint32_t ticket = wake_ticker.ticket();
        if (is_over(own_shift)) {
            store::note_ticker_ends();
            return nullptr;
        }
        if (report::take_request_for_averages())
            report::write_due_lines(os::now());
        const uint64_t due_ns = saturating_add(last_ns, period_ns.load_relaxed());
        if (sleep_until(ticket, due_ns) || is_over(own_shift))
            continue;
        // After a pause, such as SIGSTOP, the missed ticks are not made up.
        const uint64_t now_ns = os::monotonic_ns();
        last_ns = now_ns - due_ns < period_ns.load_relaxed() ? due_ns : now_ns;
        tick();
        service::name_tick_thread(shown_note);
    }
}

void *run_writer(void *own_shift) {
    os::name_this_thread("latmet-sink");
    for (;;) {
        const uint32_t ticket = log::lines_waiting.ticket();
        const bool last_round = is_over(own_shift);
        log::write_queued_lines(never);
        if (last_round && are_orphans.load_seq_cst())
            outlive_ticker();
        if (last_round)
            return nullptr;
        // In the child of a logger that forks, no one would signal.
        if (is_over(own_shift))
            continue;
        store::note_writer_waits();
        log::lines_waiting.wait(ticket, never);
        store::note_writer_wakes();
    }
}

// With the control lock held. The threads are then the caller's to wait for.
Threads end_shift() {
    report::delegate_averages(nullptr);
    if (is_on())
        shift.add_fetch(1);
    wake_ticker.signal();
    log::lines_waiting.signal();
    const Threads ending = running_threads;
    running_threads = {};
    return ending;
}

// With the control lock held. A fork child does not repeat what its parent has said.
void tell_of_handicap() {
    const Text handicap =
        has_told_of_handicap ? Text() : running_threads.ticker.describe_handicap();
    if (handicap.empty())
        return;
    has_told_of_handicap = true;
    log::post_trouble("the monitor may be late", {}, handicap);
}

// With the control lock held. Gives false if they could not both be started.
bool begin_shift() {
    void *own_shift = os::pointer_in<void>(shift.add_fetch(1));
    starting = true;
    int error = running_threads.writer.start(run_writer, own_shift, writer_stack_size);
    if (error == 0) {
        log::delegate_writing(true);
        error = running_threads.ticker.start(run_ticker, own_shift, ticker_stack_size);
    }
    starting = false;
    if (error != 0) {
        os::health.failures.add_fetch(1);
        log::post_trouble("cannot start the monitor", {}, os::describe_error(error));
    } else {
        report::delegate_averages(&wake_ticker);
        tell_of_handicap();
    }
    return error == 0;
}

// Without the control lock, since a logger on the way out may call latmet_configure.
void wait_for(Threads ending, uint64_t deadline_ns) {
    ending.ticker.finish(deadline_ns);
    ending.writer.finish(deadline_ns);
    const os::LockGuard guard(control_lock);
    log::delegate_writing(is_on());
}

} // namespace

void follow_settings(uint64_t deadline_ns) {
    if (starting || os::forked_unannounced())
        return;
    Threads ending;
    {
        const os::LockGuard guard(control_lock);
        const settings::ProcessValues values = settings::process_values(settings::InForce());
        period_ns.store_relaxed(values.period_ns);
        wake_ticker.signal();
        const bool too_early =
            !is_on() && !store::timing_has_begun.load_relaxed() && hold_back(values);
        const bool wanted = values.monitor && !stopped_for_good && !too_early;
        if (wanted == is_on() || (wanted && begin_shift()))
            return;
        ending = end_shift();
    }
    wait_for(ending, deadline_ns);
}

void stop_for_good(uint64_t deadline_ns) {
    Threads ending;
    {
        const os::LockGuard guard(control_lock);
        stopped_for_good = true;
        ending = end_shift();
    }
    wait_for(ending, deadline_ns);
}

void forget_threads() {
    shift.add_fetch(is_on() ? 1 : 0);
    running_threads = {};
    are_orphans.store_relaxed(false);
    forked_ns = os::monotonic_ns();
    held_back_until_ns.store_relaxed(0);
}

bool is_held_back() {
    return hold_back(settings::process_values(settings::InForce()));
}

bool is_still_held_back() {
    return os::monotonic_ns() < held_back_until_ns.load_relaxed();
}

} // namespace latmet::runtime
