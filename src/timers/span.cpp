#include "timers/span.hpp"

#include "log/sink.hpp"
#include "store/bounds.hpp"
#include "timers/stages.hpp"
#include "timers/steps.hpp"

namespace latmet::timers {
namespace {

void free_slot(store::SpanSlot &slot) {
    slot.stage_row.store_relaxed(nullptr);
    store::return_slot(store::current_thread(), slot);
}

// `slot` is the span's, which this frees, or else null.
[[gnu::cold, gnu::noinline]] uint64_t book_span(const latmet_span &span, store::SpanSlot *slot,
                                                bool failed, uint64_t now_ns, uint64_t limit_ns,
                                                uintptr_t stack) {
    const uint64_t ns = duration_between(span.private_[span_start_ns], now_ns);
    auto *row = os::pointer_in<store::Row>(span.private_[span_row]);
    if (row == nullptr)
        return ns;
    if (row->span_limit_in_code_ns.load_relaxed() != limit_ns)
        row->span_limit_in_code_ns.store_relaxed(limit_ns);
    FinishedCall call{{ns, now_ns, limit_ns}, Extent::span};
    store::Label label;
    store::TraceId trace;
    stats::Step steps[stats::max_listed_steps];
    if (slot != nullptr) {
        call.loop_thread = loop_thread_of(*row, *slot);
        label = slot->call.label.read();
        trace = slot->call.trace.read(span.private_[span_generation]);
        if (slot->stage_row.load_relaxed() != nullptr) {
            call.timing.nested_ns = lesser(slot->stages->total_ns, ns);
            call.idle_ns = slot->stages->idle_ns.load_relaxed();
            call.facts.id = slot->stages->id;
            call.facts.steps = list_steps(*row, *slot->stages, steps);
        }
        free_slot(*slot);
    }
    call.facts.label = label.text();
    call.facts.trace_id = trace.text();
    call.facts.failed = failed;
    book_flat_call(*os::pointer_in<store::Site>(span.private_[span_site]), *row, call, stack);
    return ns;
}

} // namespace

latmet_span begin_untracked_span(store::Site *site, store::Row *row) {
    if (site == nullptr)
        os::health.misuse.add_fetch(1);
    if (row != nullptr) {
        const bool is_full = store::span_slot_count() == store::max_span_slots;
        store::note_bound(is_full ? stats::Bound::spans : stats::Bound::memory);
        log::flush();
    }
    return {{span_is_open, os::now(), os::word_of(row), os::word_of(site), 0, 0}};
}

void inherit_trace(const store::Thread &thread, store::SpanSlot &slot) {
    if (!slot.call.trace.write(slot.uses + 1, thread.tree.nearest_trace(), os::lasting_memory))
        log::flush();
}

uint64_t book_any_span(const latmet_span &span, bool failed, uint64_t now_ns, uint64_t limit_ns,
                       uintptr_t stack) {
    return book_span(span, slot_of(span), failed, now_ns, limit_ns, stack);
}

uint64_t book_staged_span(const latmet_span &open_span, uint64_t now_ns, uint64_t limit_ns,
                          uintptr_t stack) {
    // The last stage may call the host's logger, which may reuse the variable.
    const latmet_span span = open_span;
    store::SpanSlot &slot = *slot_of(span);
    const bool failed = slot.failed.load_relaxed();
    // A slot whose stages stay locked is never used again.
    if (!slot.wait_for_stages())
        return book_span(span, nullptr, failed, now_ns, limit_ns, stack);
    if (slot.stage_row.load_relaxed() == nullptr)
        return book_span(span, &slot, failed, now_ns, limit_ns, stack);
    store::begin_timing();
    end_last_stage(span, slot, now_ns);
    const uint64_t ns = now_ns - span.private_[span_start_ns];
    const Timing timing{ns, now_ns, limit_ns, lesser(slot.stages->total_ns, ns)};
    const auto &site = *os::pointer_in<store::Site>(span.private_[span_site]);
    if (failed || !try_to_book(store::own_state->tree, site, timing, slot.call.label.is_set()))
        return book_span(span, &slot, failed, now_ns, limit_ns, stack);
    free_slot(slot);
    return ns;
}

void label_span(const latmet_span &span, const store::Label &label) {
    bool had_memory = true;
    if (store::SpanSlot *slot = slot_of(span)) {
        slot->mark(span.private_[span_generation],
                   [&] { had_memory = slot->call.label.write(label, os::lasting_memory); });
    }
    if (!had_memory)
        log::flush();
}

void trace_span(const latmet_span &span, const store::TraceId &id) {
    const uint64_t generation = span.private_[span_generation];
    bool had_memory = true;
    if (store::SpanSlot *slot = slot_of(span)) {
        slot->mark(generation, [&] {
            had_memory = slot->call.trace.write(generation, id, os::lasting_memory);
        });
    }
    if (!had_memory)
        log::flush();
}

// The failure is noted in the slot too, so that it counts whichever copy of the span is ended.
void fail_span(latmet_span &span) {
    if (span.private_[span_state] == span_is_open)
        span.private_[span_state] = span_has_failed;
    if (store::SpanSlot *slot = slot_of(span))
        slot->mark(span.private_[span_generation], [&] { slot->failed.store_relaxed(true); });
}

void cancel_span(latmet_span &span) {
    store::SpanSlot *slot = slot_of(span);
    span.private_[span_state] = span_has_ended;
    if (slot != nullptr && close_slot(*slot, span) && slot->wait_for_stages())
        free_slot(*slot);
}

} // namespace latmet::timers
