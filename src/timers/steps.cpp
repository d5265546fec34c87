#include "timers/steps.hpp"

#include "store/row.hpp"
#include "store/timer_marks.hpp"

namespace latmet::timers {
namespace {

// Keeps the largest steps, in order. Callers offer the newest name first, so of two equal steps the
// older ends up first.
void offer(Slice<stats::Step> &listed, Text name, const store::CallSums &sums) {
    size_t place = listed.size;
    listed.size = lesser(listed.size + 1, stats::max_listed_steps);
    for (; place > 0 && listed[place - 1].ns <= sums.ns; place--) {
        if (place < stats::max_listed_steps)
            listed[place] = listed[place - 1];
    }
    if (place < stats::max_listed_steps)
        listed[place] = {name, sums.count, sums.ns};
}

// For a timer with no mark. A node has only the sum of its calls, so if the same step ran both
// before the timer and inside it, the result is too large.
uint64_t most_steps_ns_since(const store::Node &scope, uint64_t start_ns) {
    uint64_t ns = scope.nested_ns();
    for (const store::Node *child = scope.first_child; child != nullptr;
         child = child->next_sibling) {
        if (!child->is_step_of(scope))
            continue;
        const bool began_before = child->call.start_ns.load_as_writer() < start_ns;
        if (child->is_timer && (!began_before || child->step.count > 1))
            ns += child->step.ns;
        // A timer may begin inside a scope and end after it.
        if (child->is_scope && began_before)
            ns = saturating_subtract(ns, child->step.ns) +
                 saturating_subtract(child->call.ended_ns.load_as_writer(), start_ns);
    }
    // If no step lies within the timer, the last one was under way when the timer began.
    return ns != 0 ? ns : never;
}

} // namespace

uint64_t step_ns_of_timer(const store::Thread &thread, store::Row &row, uint64_t start_ns,
                          uint64_t ns) {
    const store::Node &scope = thread.tree.innermost();
    if (!scope.has_step_since(start_ns))
        return ns;
    const store::TimerMark *mark = store::find_mark(thread, start_ns);
    uint64_t inside_ns = 0;
    if (mark != nullptr && mark->scope == scope.call.generation.load_as_writer()) {
        inside_ns = saturating_subtract(scope.steps_ns(), mark->steps_ns);
    } else {
        inside_ns = most_steps_ns_since(scope, start_ns);
        store::have_timers_leave_marks();
        if (row.start_work.load_relaxed() != store::StartWork::at_every_call)
            row.start_work.store_relaxed(store::StartWork::at_every_call);
    }
    return saturating_subtract(ns, lesser(inside_ns, scope.last_step_end_ns - start_ns));
}

Slice<const stats::Step> list_steps(const store::Node &scope,
                                    stats::Step (&steps)[stats::max_listed_steps]) {
    Slice<stats::Step> listed{steps, 0};
    if (scope.other_steps.count != 0)
        offer(listed, stats::other_name, scope.other_steps);
    for (const store::Node *child = scope.first_child; child != nullptr;
         child = child->next_sibling) {
        if (child->is_step_of(scope))
            offer(listed, child->site->name, child->step);
    }
    return listed;
}

Slice<const stats::Step> list_steps(const store::Row &span_row, const store::Stages &stages,
                                    stats::Step (&steps)[stats::max_listed_steps]) {
    Slice<stats::Step> listed{steps, 0};
    if (stages.has_ended(store::max_stage_names))
        offer(listed, stats::other_name, stages.sums[store::max_stage_names]);
    // Acquire: pairs with add_stage_name.
    for (const store::StageName *name = span_row.stage_names.load_acquire(); name != nullptr;
         name = name->next) {
        if (stages.has_ended(name->number))
            offer(listed, name->site->name, stages.sums[name->number]);
    }
    return listed;
}

} // namespace latmet::timers
