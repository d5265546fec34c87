#include "monitor/tick.hpp"

#include "log/sink.hpp"
#include "monitor/looking.hpp"
#include "monitor/publish.hpp"
#include "monitor/share.hpp"
#include "monitor/stuck.hpp"
#include "os/clock.hpp"
#include "report/due_lines.hpp"
#include "store/pauses.hpp"

namespace latmet::monitor {
namespace {

// Never held in the sink, so a blocked one does not stop publishing. A hung file system can hold it
// for good, so no one waits for it without a deadline.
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

void tick() {
    const os::Undisturbed undisturbed;
    // If another thread is at it, that tick will do.
    with_lock(0, [] {
        const uint64_t now_ns = os::now();
        store::look_for_pause();
        if (look_at_threads(now_ns))
            post_stuck_calls(now_ns);
        if (may_publish())
            publish_run();
    });
    // Before the writer wakes, and so can no longer bear witness.
    store::look_for_pause();
    log::flush();
    report::write_due_lines(os::now());
}

void withdraw_unless_wanted(uint64_t deadline_ns) {
    if (!is_publishing_wanted() && !os::forked_unannounced())
        with_lock(deadline_ns, withdraw);
}

void withdraw_for_good(uint64_t deadline_ns, bool may_take_snapshot) {
    withdrawn_in_generation.exchange(os::fork_generation());
    hurry_upkeep();
    with_lock(deadline_ns, may_take_snapshot ? leave_at_exit : leave_without_figures);
}

int flush(uint64_t deadline_ns) {
    int result = 0;
    const bool had_turn = with_lock(deadline_ns, [&] {
        if (may_publish())
            result = flush_run();
    });
    return had_turn ? result : -EBUSY;
}

void prepare_first_call() {
    with_lock(0, adopt_service_rules);
}

} // namespace latmet::monitor
