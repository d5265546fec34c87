#include "timers/span.hpp"

#include "log/sink.hpp"
#include "store/bounds.hpp"

namespace latmet::timers {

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
    const uint64_t ns = duration_between(span.private_[span_start_ns], now_ns);
    auto *row = os::pointer_in<store::Row>(span.private_[span_row]);
    if (row == nullptr)
        return ns;
    FinishedCall call{{ns, now_ns, limit_ns}, Extent::span};
    store::Label label;
    store::TraceId trace;
    if (store::SpanSlot *slot = slot_of(span)) {
        label = slot->call.label.read();
        trace = slot->call.trace.read(span.private_[span_generation]);
        store::return_slot(store::current_thread(), *slot);
    }
    call.facts.label = label.text();
    call.facts.trace_id = trace.text();
    call.facts.failed = failed;
    book_flat_call(*os::pointer_in<store::Site>(span.private_[span_site]), *row, call, stack);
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
    if (slot != nullptr && close_slot(*slot, span))
        store::return_slot(store::current_thread(), *slot);
}

} // namespace latmet::timers
