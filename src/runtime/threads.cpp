#include "runtime/threads.hpp"

#include "log/sink.hpp"
#include "monitor/peers.hpp"
#include "monitor/tick.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"
#include "os/health.hpp"
#include "os/memory.hpp"
#include "os/threads.hpp"
#include "report/due_lines.hpp"
#include "runtime/stack_setting.hpp"
#include "runtime/tick.hpp"
#include "service/publisher.hpp"
#include "service/silence.hpp"
#include "settings/values.hpp"
#include "stacks/stacks.hpp"
#include "store/first_call.hpp"
#include "store/interest.hpp"
#include "store/pauses.hpp"

namespace latmet::runtime {
namespace {

constexpr size_t stack_size = size_t{256} * 1024;
// The host's logger runs on it.
constexpr size_t writer_stack_size = size_t{1024} * 1024;
// However long the period, the ticker checks this often whether the host still has threads.
constexpr uint64_t longest_sleep_ns = second;
constexpr uint64_t least_time_between_looks_ns = 100 * millisecond;
// A fork child that ends sooner than this, and logs nothing, never has more than the writer.
constexpr uint64_t short_life_ns = 25 * millisecond;

struct Threads {
    os::BackgroundThread writer;
    os::BackgroundThread ticker;
    os::BackgroundThread publisher;
};

// Who calls start_missing_threads.
enum class Starter { host, writer };

constinit os::Lock control_lock;
constinit Threads running_threads;
constinit bool stopped_for_good;
constinit bool has_told_of_handicap;
// Set by a ticker that has found the host's threads gone, for the writer.
constinit os::Atomic<bool> are_orphans;
// By the monotonic clock; 0 in a process that is no fork child.
constinit uint64_t forked_ns;
constinit os::Atomic<uint64_t> held_back_until_ns;
// A shift is one life of the threads. This counts their starts and stops, so it is odd while the
// monitor is on. Each thread runs for as long as this is what the thread was started with.
constinit os::Atomic<uintptr_t> shift;
constinit os::Atomic<uint64_t> shift_began_ns;
constinit os::Atomic<uint64_t> period_ns;
constinit os::Event wake_publisher;
constinit os::Atomic<bool> has_publisher;
constinit os::Atomic<bool> is_publication_due;
// Set while starting threads, which calls a malloc that the host may be timing.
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
    wake_publisher.signal();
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
    ending.publisher.finish(never);
    stacks::stop_unwinder(never);
    log::delegate_writing(false);
    pthread_sigmask(SIG_SETMASK, &ending.writer.starters_mask(), nullptr);
}

// Gives false once the time has come.
bool sleep_until(uint32_t ticket, uint64_t due_ns) {
    const uint64_t wake_ns = lesser(due_ns, os::monotonic_ns() + longest_sleep_ns);
    const uint64_t step_ns = lesser(period_ns.load_relaxed(), longest_sleep_ns);
    store::note_ticker_sleeps(wake_ns, step_ns);
    log::flush();
    const bool has_short_stall = monitor::sleep_until_short_stall(ticket, wake_ns);
    store::note_ticker_works(step_ns);
    if (has_short_stall)
        observe_unless_busy(monitor::Occasion::short_stall);
    log::flush();
    return os::monotonic_ns() < due_ns;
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

void begin_apart_from_host(const char *name) {
    os::name_this_thread(name);
    os::detach_descriptors();
    // This thread lacks the host's descriptors, so it must never call syslog.
    log::keep_this_thread_out();
}

// Returns the time at which to call it again even if no period has ended, or `never`.
uint64_t publish_and_tell(uint32_t &shown_note, const char *thread_name) {
    const uint64_t retry_ns = publish_for_monitor();
    service::show_thread_note(shown_note, thread_name);
    log::flush();
    return retry_ns;
}

void *run_publisher(void *own_shift) {
    constexpr const char *name = "latmet-publish";
    begin_apart_from_host(name);
    uint32_t shown_note = 0;
    for (uint64_t retry_ns = never;;) {
        wake_publisher.wait_until(
            retry_ns, [&] { return is_over(own_shift) || is_publication_due.exchange(false); });
        if (is_over(own_shift))
            return nullptr;
        retry_ns = publish_and_tell(shown_note, name);
        follow_stack_setting(is_on()); // `latmet set` may have changed it
        log::flush();
    }
}

// For the ticker. It publishes itself if `publish` is off, or if that thread could not be started.
void start_publication(uint32_t &shown_note, const char *thread_name) {
    if (!has_publisher.load_relaxed()) {
        publish_and_tell(shown_note, thread_name);
        return;
    }
    is_publication_due.exchange(true);
    wake_publisher.signal();
    // A tick may have published just before the publisher started, and left a note in this thread's
    // name. Only the publisher's is kept up to date.
    if (shown_note != 0)
        os::name_this_thread(thread_name);
    shown_note = 0;
}

void *run_ticker(void *own_shift) {
    constexpr const char *name = "latmet-tick";
    begin_apart_from_host(name);
    if (forked_ns != 0) {
        const os::LockGuard guard(control_lock);
        if (!is_over(own_shift))
            tell_of_handicap();
    }
    monitor::ask_sink_thread_for_peers();
    uint64_t next_look_ns = 0;
    uint32_t shown_note = 0;
    for (uint64_t last_ns = shift_began_ns.load_relaxed();;) {
        if (os::monotonic_ns() >= next_look_ns) {
            if (os::host_threads_have_ended((has_publisher.load_relaxed() ? 3 : 2) +
                                            stacks::unwinder_count()))
                end_shift_as_orphans(own_shift);
            next_look_ns = os::monotonic_ns() + least_time_between_looks_ns;
        }
        const uint32_t ticket = store::monitor_wakeup.ticket();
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
        observe_unless_busy(monitor::Occasion::tick);
        start_publication(shown_note, name);
        report::write_due_lines(os::now());
    }
}

// With the control lock held. The threads are then the caller's to wait for.
Threads end_shift() {
    report::delegate_averages(nullptr);
    if (is_on())
        shift.add_fetch(1);
    store::monitor_wakeup.signal();
    wake_publisher.signal();
    log::lines_waiting.signal();
    const Threads ending = running_threads;
    running_threads = {};
    has_publisher.store_relaxed(false);
    return ending;
}

// Without the control lock, since a logger on the way out may call latmet_configure.
void wait_for(Threads ending, uint64_t deadline_ns) {
    ending.ticker.finish(deadline_ns);
    ending.publisher.finish(deadline_ns);
    stacks::stop_unwinder(deadline_ns); // after the publisher, which may start it
    ending.writer.finish(deadline_ns);
    const os::LockGuard guard(control_lock);
    log::delegate_writing(is_on());
}

// With the control lock held. Logs a failure, and returns whether the thread has started.
bool start_thread(os::BackgroundThread &thread, void *(*run)(void *own_shift), size_t size,
                  Starter starter) {
    void *own_shift = os::pointer_in<void>(shift.load_relaxed());
    starting = true;
    const int error = starter == Starter::host ? thread.start(run, own_shift, size)
                                               : thread.start_like_caller(run, own_shift, size);
    starting = false;
    if (error != 0) {
        os::health.failures.add_fetch(1);
        // pthread_create gives EAGAIN both for too many threads and for a stack that it cannot map.
        const int refusal = os::try_to_map(size);
        log::post_trouble(&thread == &running_threads.publisher
                              ? "cannot start a thread for publishing, so the monitor's will do it"
                              : "cannot start the monitor",
                          {},
                          refusal != 0 ? os::describe_refusal(refusal) : os::describe_error(error));
    }
    return error == 0;
}

// With the control lock held, once the writer runs. Returns false if there can be no ticker.
bool start_missing_threads(Starter starter) {
    Threads &threads = running_threads;
    if (!threads.ticker.has_started() &&
        !start_thread(threads.ticker, run_ticker, stack_size, starter))
        return false;
    if (!threads.publisher.has_started() && service::is_publishing_wanted())
        has_publisher.store_relaxed(
            start_thread(threads.publisher, run_publisher, stack_size, starter));
    return true;
}

// For a fork child's writer. It starts the others before its first line, since the sink may block.
void start_others_unless_short_lived(void *own_shift) {
    const uint64_t delay_ns = lesser(short_life_ns, period_ns.load_relaxed());
    log::lines_waiting.wait_until(shift_began_ns.load_relaxed() + delay_ns,
                                  [&] { return is_over(own_shift) || log::queued_lines() != 0; });
    Threads ending;
    {
        const os::LockGuard guard(control_lock);
        if (is_over(own_shift) || start_missing_threads(Starter::writer))
            return;
        ending = end_shift();
    }
    wait_for(ending, 0);
}

void *run_writer(void *own_shift) {
    os::name_this_thread("latmet-sink");
    if (forked_ns != 0)
        start_others_unless_short_lived(own_shift);
    for (;;) {
        const uint32_t ticket = log::lines_waiting.ticket();
        const bool last_round = is_over(own_shift);
        monitor::answer_request_for_peer();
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

// With the control lock held. Returns false if the monitor cannot run.
bool begin_shift() {
    shift.add_fetch(1);
    shift_began_ns.store_relaxed(os::monotonic_ns());
    if (!start_thread(running_threads.writer, run_writer, writer_stack_size, Starter::host))
        return false;
    log::delegate_writing(true);
    report::delegate_averages(&store::monitor_wakeup);
    if (forked_ns != 0)
        return true;
    if (!start_missing_threads(Starter::host))
        return false;
    tell_of_handicap();
    return true;
}

void start_or_stop_threads(uint64_t deadline_ns) {
    Threads ending;
    {
        const os::LockGuard guard(control_lock);
        const settings::ProcessValues values = settings::process_values(settings::InForce());
        period_ns.store_relaxed(values.period_ns);
        store::monitor_wakeup.signal();
        const bool too_early =
            !is_on() && !store::timing_has_begun.load_relaxed() && hold_back(values);
        const bool wanted = values.monitor && !stopped_for_good && !too_early;
        if (wanted && running_threads.ticker.has_started())
            start_missing_threads(Starter::host); // `publish` may have been turned on
        if (wanted == is_on() || (wanted && begin_shift()))
            return;
        ending = end_shift();
    }
    wait_for(ending, deadline_ns);
}

} // namespace

void follow_settings(uint64_t deadline_ns) {
    if (starting || os::forked_unannounced())
        return;
    start_or_stop_threads(deadline_ns);
    follow_stack_setting(is_on());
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
    has_publisher.store_relaxed(false);
    is_publication_due.store_relaxed(false);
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
