#include "timers/steps.hpp"

#include "store/row.hpp"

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

} // namespace

Slice<const stats::Step> list_steps(const store::Node &scope,
                                    stats::Step (&steps)[stats::max_listed_steps]) {
    Slice<stats::Step> listed{steps, 0};
    if (scope.other_steps.count != 0)
        offer(listed, stats::other_name, scope.other_steps);
    for (const store::Node *child = scope.first_child; child != nullptr;
         child = child->next_sibling) {
        if (child->stamp == scope.call.generation.load_relaxed())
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
