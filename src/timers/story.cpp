#include "timers/story.hpp"

namespace latmet::timers {
namespace {

constinit os::Atomic<uint64_t> last_id;

} // namespace

Slice<const stats::Step> list_steps(const store::Node &scope,
                                    stats::Step (&steps)[stats::max_listed_steps]) {
    size_t size = 0;
    const auto offer = [&](Text name, const store::CallSums &sums) {
        size_t place = size;
        size = lesser(size + 1, stats::max_listed_steps);
        // Children come newest first, so of equal steps the older ends up first.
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

void place_among_open_scopes(store::Thread *thread, const Timing &timing,
                             Particulars &particulars) {
    if (particulars.id == 0)
        particulars.id = last_id.add_fetch(1);
    if (thread == nullptr || !thread->tree.is_in_scope())
        return;
    store::Node &parent = thread->tree.innermost();
    if (parent.id == 0)
        parent.with_extras().id = last_id.add_fetch(1);
    particulars.parent_id = parent.id;
    for (const store::Node *scope = &parent; scope->depth != 0;
         scope = scope->parent.load_relaxed()) {
        // In an event loop, the scope in which a span ends may be another request's.
        if (particulars.is_span && scope->call.start_ns.load_relaxed() > timing.end_ns - timing.ns)
            continue;
        if (scope->call.label.is_set() &&
            scope->call.row.load_as_writer()->shows_labels.load_relaxed()) {
            particulars.outer_row = scope->call.row.load_as_writer();
            particulars.outer_label = scope->call.label.read();
            return;
        }
    }
}

} // namespace latmet::timers
