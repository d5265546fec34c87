#include "timers/stages.hpp"

#include "log/sink.hpp"
#include "store/bounds.hpp"
#include "timers/slow_call.hpp"

namespace latmet::timers {
namespace {

// A stage that has ended, with what its line needs from its span. It is booked once the span's
// stages are unlocked, since booking may call the host's logger.
class EndedStage {
public:
    // Ends the span's current stage, which must exist.
    void end(const latmet_span &span, store::SpanSlot &slot, uint64_t now_ns) {
        store::Row &row = *slot.stage_row.load_relaxed();
        store::Stages &stages = *slot.stages;
        if (!row.enabled.load_relaxed())
            return;
        // Another thread may have begun the stage after this one read the clock.
        const uint64_t ns = saturating_subtract(now_ns, stages.start_ns.load_relaxed());
        stages.add_step(ns);
        if (row.is_exempt())
            stages.exempt_ns.add_as_writer(ns);
        if (row.is_idle.load_relaxed())
            stages.idle_ns.add_as_writer(ns);
        row_ = &row;
        call_.timing = {ns, now_ns};
        if (!row.is_slow(ns, 0))
            return;
        if (stages.id == 0)
            stages.id = new_call_id();
        label_ = slot.call.label.read();
        trace_ = slot.call.trace.read(span.private_[span_generation]);
        call_.facts.trace_id = trace_.text();
        call_.facts.parent = stages.id;
        call_.facts.in = label_.text();
        call_.facts.enclosing_row = os::pointer_in<store::Row>(span.private_[span_row]);
        call_.loop_thread = loop_thread_of(*call_.facts.enclosing_row, slot);
    }

    void book() {
        if (row_ != nullptr) {
            store::this_thread();
            book_any_call(*row_, nullptr, call_);
        }
    }

private:
    store::Row *row_ = nullptr;
    FinishedCall call_{{}, Extent::span};
    store::Label label_;
    store::TraceId trace_;
};

// Returns false if there is no memory.
bool prepare_first_stage(store::SpanSlot &slot) {
    if (slot.stages == nullptr)
        slot.stages = os::lasting_memory.make<store::Stages>(os::Need::detail);
    if (slot.stages == nullptr) {
        store::note_bound(stats::Bound::memory);
        return false;
    }
    slot.stages->restart();
    return true;
}

[[gnu::cold, gnu::noinline]] void end_any_last_stage(const latmet_span &span, store::SpanSlot &slot,
                                                     uint64_t now_ns) {
    EndedStage ended;
    ended.end(span, slot, now_ns);
    ended.book();
}

} // namespace

void change_any_stage(const latmet_span &span, store::Site &site, uint64_t now_ns) {
    store::SpanSlot &slot = *slot_of(span);
    auto &row = *os::pointer_in<store::Row>(span.private_[span_row]);
    const store::StageName *known = find_stage_name(row, site);
    const store::StageName name = known != nullptr ? *known : add_stage_name(row, site);
    do {
        if (!slot.wait_for_stages())
            return;
    } while (!slot.try_to_lock_stages());
    EndedStage ended;
    if (slot.call.generation.load_seq_cst() == span.private_[span_generation]) {
        const bool is_first = slot.stage_row.load_relaxed() == nullptr;
        if (!is_first) {
            now_ns = greater(now_ns, slot.stages->start_ns.load_relaxed());
            ended.end(span, slot, now_ns);
        }
        if (!is_first || prepare_first_stage(slot))
            begin_stage(slot, name, now_ns);
    }
    slot.unlock_stages();
    ended.book();
    log::flush();
}

void end_last_stage(const latmet_span &span, store::SpanSlot &slot, uint64_t now_ns) {
    const Timing timing{now_ns - slot.stages->start_ns.load_relaxed(), now_ns};
    store::Cell *cell = cell_for_ordinary(*slot.stage_row.load_relaxed(), timing);
    if (cell == nullptr)
        return end_any_last_stage(span, slot, now_ns);
    slot.stages->add_step(timing.ns);
    cell->enqueue(timing.ns, 0);
}

} // namespace latmet::timers
