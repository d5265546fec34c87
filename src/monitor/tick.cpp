#include "monitor/tick.hpp"

#include "log/sink.hpp"
#include "monitor/stuck.hpp"
#include "os/clock.hpp"
#include "stacks/stacks.hpp"
#include "store/interest.hpp"
#include "store/pauses.hpp"

namespace latmet::monitor {

void observe(Occasion occasion) {
    const uint64_t now_ns = os::now();
    store::check_for_pause();
    const bool has_observed = observe_threads(now_ns, occasion);
    post_stack_troubles();
    if (has_observed && occasion == Occasion::tick)
        post_stuck_calls(now_ns);
}

bool sleep_until_short_stall(uint32_t ticket, uint64_t wake_ns) {
    // Polls keep to their own beat, so that neither ticks nor observations put the next one off.
    static constinit thread_local uint64_t last_poll_ns;
    for (;;) {
        const uint64_t poll_ns = saturating_add(last_poll_ns, store::polling_interval_ns());
        const bool has_slept = store::monitor_wakeup.wait(ticket, lesser(poll_ns, wake_ns));
        const uint64_t now_ns = os::monotonic_ns();
        if (store::monitor_wakeup.ticket() != ticket || now_ns >= wake_ns)
            return false;
        last_poll_ns = now_ns;
        if (is_short_stall_due())
            return true;
        if (has_slept)
            store::note_ticker_sleeps_on();
    }
}

void post_stack_troubles() {
    for (stacks::Trouble trouble; stacks::take_trouble(trouble);)
        log::post_trouble(trouble.what, {}, trouble.why);
}

} // namespace latmet::monitor
