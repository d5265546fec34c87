#include "monitor/threads.hpp"

#include "log/lines.hpp"
#include "log/sink.hpp"
#include "monitor/tick.hpp"
#include "os/files.hpp"
#include "os/health.hpp"
#include "os/threads.hpp"
#include "settings/values.hpp"

namespace latmet::monitor {
namespace {

struct Threads {
    os::BackgroundThread ticker;
    os::BackgroundThread writer;
};

constinit os::Lock control_lock;
constinit Threads running_threads;
constinit bool stopped_for_good;
// Odd while the monitor is on. Each thread runs for as long as this is what it was started with.
constinit os::Atomic<uintptr_t> shift;
constinit os::Atomic<uint64_t> period_ns;
constinit os::Event settings_changed;
// Set while starting them, which calls a malloc that the host may be timing.
constinit thread_local bool starting;

bool is_on() {
    return shift.get() % 2 != 0;
}

bool is_over(void *own_shift) {
    return shift.get_in_order() != os::word_of(own_shift);
}

void *run_ticker(void *own_shift) {
    os::name_this_thread("latmet-tick");
    os::detach_descriptors();
    // syslog, finding its socket gone, would open another and make the host use that number.
    log::keep_this_thread_out();
    for (uint64_t last_ns = os::monotonic_ns();;) {
        const uint32_t ticket = settings_changed.ticket();
        if (is_over(own_shift))
            return nullptr;
        const uint64_t due_ns = last_ns + period_ns.get();
        if (settings_changed.wait(ticket, due_ns))
            continue;
        // After a pause, such as SIGSTOP, the missed ticks are not made up.
        const uint64_t now_ns = os::monotonic_ns();
        last_ns = now_ns - due_ns < period_ns.get() ? due_ns : now_ns;
        tick();
    }
}

void *run_writer(void *own_shift) {
    os::name_this_thread("latmet-sink");
    for (;;) {
        const uint32_t ticket = log::lines_waiting.ticket();
        const bool last_round = is_over(own_shift);
        log::write_queued_lines(never);
        if (last_round)
            return nullptr;
        // In the child of a logger that forks, no one would signal.
        if (!is_over(own_shift))
            log::lines_waiting.wait(ticket, never);
    }
}

// With the control lock held. The threads are then the caller's to wait for.
Threads end_shift() {
    if (is_on())
        shift.add(1);
    settings_changed.signal();
    log::lines_waiting.signal();
    const Threads ending = running_threads;
    running_threads = {};
    return ending;
}

// With the control lock held. Gives false if they could not both be started.
bool begin_shift() {
    void *own_shift = os::pointer_in<void>(shift.add(1));
    starting = true;
    int error = running_threads.writer.start(run_writer, own_shift);
    if (error == 0) {
        log::delegate_writing(true);
        error = running_threads.ticker.start(run_ticker, own_shift);
    }
    starting = false;
    if (error != 0) {
        os::health.failures.add(1);
        log::post_trouble("cannot start the monitor", {}, os::describe_error(error));
    }
    return error == 0;
}

// Without the control lock, since a logger on the way out may call latmet_configure.
void wait_for(Threads ending, uint64_t deadline_ns) {
    ending.ticker.finish(deadline_ns);
    ending.writer.finish(deadline_ns);
    const os::Hold hold(control_lock);
    log::delegate_writing(is_on());
}

} // namespace

void follow_settings(uint64_t deadline_ns) {
    if (starting)
        return;
    Threads ending;
    {
        const os::Hold hold(control_lock);
        const settings::ProcessValues values = settings::process_values(settings::InForce());
        period_ns.set(values.period_ns);
        settings_changed.signal();
        const bool wanted = values.monitor && !stopped_for_good;
        if (wanted == is_on() || (wanted && begin_shift()))
            return;
        ending = end_shift();
    }
    wait_for(ending, deadline_ns);
}

void stop_for_good(uint64_t deadline_ns) {
    Threads ending;
    {
        const os::Hold hold(control_lock);
        stopped_for_good = true;
        ending = end_shift();
    }
    wait_for(ending, deadline_ns);
}

void forget_threads() {
    shift.add(is_on() ? 1 : 0);
    running_threads = {};
}

} // namespace latmet::monitor
