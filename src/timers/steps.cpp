#include "timers/steps.hpp"

#include "store/site.hpp"

namespace latmet::timers {

Slice<const stats::Step> list_steps(const store::Node &scope,
                                    stats::Step (&steps)[stats::max_listed_steps]) {
    size_t size = 0;
    const auto offer = [&](Text name, const store::CallSums &sums) {
        size_t place = size;
        size = lesser(size + 1, stats::max_listed_steps);
        // Children are listed newest first, so of two equal steps the older ends up first.
        for (; place > 0 && steps[place - 1].ns <= sums.ns; place--) {
            if (place < stats::max_listed_steps)
                steps[place] = steps[place - 1];
        }
        if (place < stats::max_listed_steps)
            steps[place] = {name, sums.count, sums.ns};
    };
    if (scope.other_steps.count != 0)
        offer(stats::other_name, scope.other_steps);
    for (const store::Node *child = scope.first_child; child != nullptr;
         child = child->next_sibling) {
        if (child->stamp == scope.call.generation.load_relaxed())
            offer(child->site->name, child->step);
    }
    return {steps, size};
}

} // namespace latmet::timers
