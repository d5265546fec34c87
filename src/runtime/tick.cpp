#include "runtime/tick.hpp"

#include "log/sink.hpp"
#include "monitor/tick.hpp"
#include "os/clock.hpp"
#include "os/threads.hpp"
#include "report/due_lines.hpp"
#include "service/member.hpp"
#include "service/publisher.hpp"
#include "service/silence.hpp"
#include "settings/values.hpp"
#include "store/pauses.hpp"

namespace latmet::runtime {
namespace {

// An exit or a flush waits this long for a publication that is under way.
constexpr uint64_t patience_ns = second;
constexpr uint64_t retry_delay_ns = 20 * millisecond;

constinit os::Lock observing_lock;
// Guards all publishing. It is never held in the sink, so a blocked sink does not stop publishing.
// A hung file system can hold it for good, so no one waits for it without a deadline.
constinit os::Lock lock;
constinit os::Atomic<uint32_t> withdrawn_in_generation;

// Set when `publish` is turned off, for whichever thread has the lock or next takes it.
constinit os::Atomic<bool> is_withdrawal_owed;

template <class Work>
bool with_lock(uint64_t deadline_ns, Work work) {
    if (!os::poll_until(deadline_ns, [] { return lock.try_lock(); }))
        return false;
    work();
    // Either the thread that sets the flag then finds the lock free, or this one sees the flag.
    do {
        if (is_withdrawal_owed.exchange(false) && !service::is_publishing_wanted())
            service::withdraw();
        lock.unlock();
    } while (is_withdrawal_owed.load_seq_cst() && lock.try_lock());
    return true;
}

bool may_publish() {
    return withdrawn_in_generation.load_relaxed() != os::fork_generation() &&
           !os::forked_unannounced();
}

// It counts short waits, so that a stop of the whole process does not use up its patience.
template <class Work>
bool with_patience(Work work) {
    constexpr uint64_t step_ns = 50 * millisecond;
    for (uint64_t spent_ns = 0; spent_ns < patience_ns; spent_ns += step_ns) {
        if (with_lock(os::monotonic_ns() + step_ns, work))
            return true;
    }
    return false;
}

// Returns false if the publication has been put off.
bool publish(service::Caller caller) {
    bool is_done = true;
    with_lock(0, [&] { is_done = !may_publish() || service::publish_run(caller); });
    return is_done;
}

// For a last word that cannot be published. The directory may be hung, so a thread that can be
// abandoned leaves the gap, where the host allows latmet threads.
void tell_of_missing_calls(bool is_exit, bool may_take_locks) {
    if (service::note_missing_calls(is_exit))
        return;
    const auto leave_gap = [](void *) -> void * {
        service::leave_gap_for_this_run();
        return nullptr;
    };
    os::BackgroundThread thread;
    if (may_take_locks && settings::process_values(settings::InForce()).monitor &&
        thread.start(leave_gap, nullptr, size_t{64} * 1024) == 0)
        thread.finish(os::monotonic_ns() + patience_ns / 4);
    else
        leave_gap(nullptr);
}

} // namespace

// In these two, if another thread is at it, that thread's work will do.
void observe_unless_busy(monitor::Occasion occasion) {
    if (observing_lock.try_lock()) {
        monitor::observe(occasion);
        observing_lock.unlock();
    }
    // This comes before the flush, because once woken, the sink thread cannot confirm a pause.
    store::check_for_pause();
    log::flush();
}

uint64_t publish_for_monitor() {
    return publish(service::Caller::monitor) ? never : os::monotonic_ns() + retry_delay_ns;
}

void tick() {
    const os::Undisturbed undisturbed;
    observe_unless_busy(monitor::Occasion::tick);
    publish(service::Caller::host);
    log::flush();
    report::write_due_lines(os::now());
}

void withdraw_unless_wanted() {
    if (service::is_publishing_wanted() || os::forked_unannounced())
        return;
    is_withdrawal_owed.exchange(true);
    with_patience([] {});
}

void withdraw_for_good(bool may_take_locks) {
    withdrawn_in_generation.exchange(os::fork_generation());
    service::hurry_compaction();
    if (!may_take_locks || !with_patience(service::leave_at_exit))
        tell_of_missing_calls(true, may_take_locks);
}

int flush() {
    int result = 0;
    if (with_patience([&] { result = may_publish() ? service::flush_run() : 0; }))
        return result;
    tell_of_missing_calls(false, true);
    return -EBUSY;
}

void tell_of_fork() {
    if (service::is_tick_overdue() && may_publish())
        with_lock(0, service::note_late_fork);
}

void prepare_first_call() {
    with_lock(0, service::adopt_service_rules);
}

} // namespace latmet::runtime
