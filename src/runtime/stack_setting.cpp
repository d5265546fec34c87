#include "runtime/stack_setting.hpp"

#include "log/sink.hpp"
#include "monitor/tick.hpp"
#include "settings/values.hpp"
#include "stacks/stacks.hpp"
#include "store/interest.hpp"

namespace latmet::runtime {
namespace {

using settings::Stack;

stacks::Mode mode_of(Stack stack) {
    if (stack == Stack::off)
        return stacks::Mode::off;
    return stack == Stack::on ? stacks::Mode::on : stacks::Mode::all;
}

} // namespace

void follow_stack_setting(bool monitor_runs) {
    static constinit os::Atomic<bool> was_ever_on;
    static constinit os::Atomic<bool> has_missed_monitor;
    // Loading libdw calls malloc, which the host may be timing.
    static constinit thread_local bool is_inside;
    if (store::highest_stack.load_relaxed() != Stack::off)
        was_ever_on.store_relaxed(true);
    if (is_inside || !was_ever_on.load_relaxed())
        return;
    const settings::ProcessValues values = settings::process_values(settings::InForce());
    if (!values.monitor) {
        if (values.highest_stack != Stack::off && !has_missed_monitor.exchange(true))
            log::post_trouble("there are no stacks", {}, "they need the monitor, which is off");
        return;
    }
    is_inside = true;
    stacks::enable(mode_of(values.highest_stack), mode_of(values.highest_own_stack));
    if (monitor_runs)
        stacks::start_unwinder();
    is_inside = false;
    monitor::post_stack_troubles();
}

} // namespace latmet::runtime
