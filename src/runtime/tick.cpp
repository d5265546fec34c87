#include "runtime/tick.hpp"

#include "log/sink.hpp"
#include "monitor/tick.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "service/member.hpp"
#include "service/publisher.hpp"
#include "store/pauses.hpp"

namespace latmet::runtime {
namespace {

constinit os::Lock observing_lock;
// Guards all publishing. It is never held in the sink, so a blocked sink does not stop publishing.
// A hung file system can hold it for good, so no one waits for it without a deadline.
constinit os::Lock lock;
constinit os::Atomic<uint32_t> withdrawn_in_generation;

template <class Work>
bool with_lock(uint64_t deadline_ns, Work work) {
    if (!os::poll_until(deadline_ns, [] { return lock.try_lock(); }))
        return false;
    work();
    lock.unlock();
    return true;
}

bool may_publish() {
    return withdrawn_in_generation.load_relaxed() != os::fork_generation() &&
           !os::forked_unannounced();
}

} // namespace

// In these two, if another thread is at it, that thread's work will do.
void observe_unless_busy(monitor::Occasion occasion) {
    if (observing_lock.try_lock()) {
        monitor::observe(occasion);
        observing_lock.unlock();
    }
    // Before the writer wakes, and so can no longer bear witness.
    store::check_for_pause();
    log::flush();
}

uint64_t publish_for_monitor() {
    with_lock(0, [] {
        if (may_publish())
            service::publish_run();
    });
    return never;
}

void tick() {
    const os::Undisturbed undisturbed;
    observe_unless_busy(monitor::Occasion::tick);
    publish_for_monitor();
    log::flush();
    report::write_due_lines(os::now());
}

void withdraw_unless_wanted(uint64_t deadline_ns) {
    if (!service::is_publishing_wanted() && !os::forked_unannounced())
        with_lock(deadline_ns, service::withdraw);
}

void withdraw_for_good(uint64_t deadline_ns, bool may_take_snapshot) {
    withdrawn_in_generation.exchange(os::fork_generation());
    service::hurry_compaction();
    with_lock(deadline_ns,
              may_take_snapshot ? service::leave_at_exit : service::leave_without_figures);
}

int flush(uint64_t deadline_ns) {
    int result = 0;
    const bool had_turn = with_lock(deadline_ns, [&] {
        if (may_publish())
            result = service::flush_run();
    });
    return had_turn ? result : -EBUSY;
}

void prepare_first_call() {
    with_lock(0, service::adopt_service_rules);
}

} // namespace latmet::runtime
