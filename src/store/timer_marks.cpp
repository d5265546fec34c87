#include "store/timer_marks.hpp"

#include "store/interest.hpp"

namespace latmet::store {

struct TimerMarks {
    TimerMark marks[16];

    // An end does not remove its mark. So a new one replaces that of the same variable, or else
    // that of a function which has returned, or else the oldest.
    TimerMark &room_for(uintptr_t variable) {
        for (TimerMark &mark : marks) {
            if (mark.variable == variable)
                return mark;
        }
        const auto stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
        TimerMark *oldest = marks;
        for (TimerMark &mark : marks) {
            const bool has_returned = stack - mark.variable < largest_stack;
            if (mark.variable == 0 || has_returned)
                return mark;
            oldest = mark.start_ns < oldest->start_ns ? &mark : oldest;
        }
        return *oldest;
    }

    static constexpr uintptr_t largest_stack = uintptr_t{8} << 20;
};

void have_timers_leave_marks() {
    if (timers_leave_marks.load_relaxed() && timers_start_slowly.load_relaxed())
        return;
    // In this order, a change of settings cannot undo the second: see restart_interest.
    timers_leave_marks.exchange(true);
    timers_start_slowly.exchange(true);
}

void leave_mark(Thread &thread, const void *variable, uint64_t start_ns) {
    if (thread.timer_marks == nullptr)
        thread.timer_marks = os::lasting_memory.make<TimerMarks>(os::Need::detail);
    if (thread.timer_marks == nullptr)
        return;
    const Node &scope = thread.tree.innermost();
    const auto address = reinterpret_cast<uintptr_t>(variable);
    thread.timer_marks->room_for(address) = {address, start_ns,
                                             scope.call.generation.load_as_writer(),
                                             scope.steps_ns(), thread.idle_ns};
}

const TimerMark *find_mark(const Thread &thread, uint64_t start_ns) {
    if (thread.timer_marks == nullptr)
        return nullptr;
    for (const TimerMark &mark : thread.timer_marks->marks) {
        if (mark.start_ns == start_ns && mark.variable != 0)
            return &mark;
    }
    return nullptr;
}

} // namespace latmet::store
