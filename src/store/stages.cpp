#include "store/stages.hpp"

#include "store/rows.hpp"
#include "store/span_slots.hpp"

namespace latmet::store {

StageName add_stage_name(Row &span_row, Site &site) {
    Row *row = find_or_add_row(&span_row, site);
    if (row == nullptr)
        return {&site, &stand_in_row(site, false)};
    const auto is_full = [](const StageName *latest) {
        return latest != nullptr && latest->number + 1 == max_stage_names;
    };
    if (is_full(span_row.stage_names.load_acquire())) // pairs with the store below
        return {&site, row};
    const os::LockGuard guard(registry_lock);
    const StageName *latest = span_row.stage_names.load_relaxed();
    for (const StageName *name = latest; name != nullptr; name = name->next) {
        if (name->site == &site)
            return *name;
    }
    auto *added = !is_full(latest) ? os::lasting_memory.make<StageName>(os::Need::detail) : nullptr;
    if (added == nullptr)
        return {&site, row};
    *added = {&site, row, latest != nullptr ? latest->number + 1 : 0, latest};
    span_row.stage_names.store_release(added);
    return *added;
}

// The loads pair with the stores in timers/stages.hpp, and come in the opposite order. So if the
// stage changes meanwhile, the old one looks younger than it was, and no exempt time is missed.
StageView stage_of(const CallView &call) {
    Row *row = call.is_span() ? call.span->stage_row.load_acquire() : nullptr;
    if (row == nullptr)
        return {};
    const Stages &stages = *call.span->stages;
    const StageView stage{row, stages.site.load_acquire()->name, stages.start_ns.load_acquire(),
                          stages.exempt_ns.load_relaxed(), stages.idle_ns.load_relaxed()};
    return call.is_still_open() ? stage : StageView();
}

} // namespace latmet::store
