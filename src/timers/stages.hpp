// The stages of a span. Each is booked in its own row as it ends, and summed as a step of the span.
#pragma once

#include "timers/span.hpp"

namespace latmet::timers {

// The slow path of change_stage, for a call that has done nothing yet but read the clock.
[[gnu::cold]] void change_any_stage(const latmet_span &span, store::Site &site, uint64_t now_ns);

// Returns null if the spans of that row have not used the name, or have too many names.
[[gnu::always_inline]] inline const store::StageName *find_stage_name(const store::Row &span_row,
                                                                      const store::Site &site) {
    // Acquire: pairs with add_stage_name.
    const store::StageName *name = span_row.stage_names.load_acquire();
    while (name != nullptr && name->site != &site)
        name = name->next;
    return name;
}

// Returns the cell in which the call only needs to be queued, or null if it is not ordinary.
[[gnu::always_inline]] inline store::Cell *cell_for_ordinary(const store::Row &row,
                                                             const Timing &timing) {
    store::Cell *cell = store::own_state->cells.find(row.index);
    return cell != nullptr && cell->is_usual(timing.ns) && is_ordinary(row, timing) ? cell
                                                                                    : nullptr;
}

[[gnu::always_inline]] inline void begin_stage(store::SpanSlot &slot, const store::StageName &name,
                                               uint64_t now_ns) {
    store::Stages &stages = *slot.stages;
    stages.number = name.number;
    // Release, all three: they pair with stage_of.
    stages.start_ns.store_release(now_ns);
    stages.site.store_release(name.site);
    slot.stage_row.store_release(name.row);
}

// The caller has locked the stages. Returns false, having done nothing, unless the span is open and
// its current stage, if any, is an ordinary call.
[[gnu::always_inline]] inline bool try_to_end_stage(store::SpanSlot &slot, uint64_t generation,
                                                    uint64_t now_ns) {
    if (slot.call.generation.load_seq_cst() != generation || slot.stages == nullptr)
        return false;
    store::Stages &stages = *slot.stages;
    const store::Row *row = slot.stage_row.load_relaxed();
    if (row == nullptr) {
        stages.restart();
        return true;
    }
    const Timing timing{now_ns - stages.start_ns.load_relaxed(), now_ns};
    store::Cell *cell = cell_for_ordinary(*row, timing);
    if (cell == nullptr)
        return false;
    stages.add_step(timing.ns);
    cell->enqueue(timing.ns, 0);
    return true;
}

[[gnu::always_inline]] inline void change_stage(const latmet_span &span, store::Site &site) {
    store::SpanSlot *slot = slot_of(span);
    if (slot == nullptr || span.private_[span_state] == span_has_ended) [[unlikely]]
        return;
    store::begin_timing();
    const uint64_t now_ns = os::now();
    const store::StageName *name =
        find_stage_name(*os::pointer_in<store::Row>(span.private_[span_row]), site);
    if (name == nullptr || !slot->try_to_lock_stages()) [[unlikely]]
        return change_any_stage(span, site, now_ns);
    if (!try_to_end_stage(*slot, span.private_[span_generation], now_ns)) [[unlikely]] {
        slot->unlock_stages();
        return change_any_stage(span, site, now_ns);
    }
    begin_stage(*slot, *name, now_ns);
    slot->unlock_stages();
}

// For a span that has just closed its slot, and whose stages are not locked. Books the last stage.
// It may call the host's logger.
void end_last_stage(const latmet_span &span, store::SpanSlot &slot, uint64_t now_ns);

} // namespace latmet::timers
