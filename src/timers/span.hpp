// Spans: calls that end on any thread, in any order.
#pragma once

#include "latmet/latmet.h"
#include "os/clock.hpp"
#include "store/first_call.hpp"
#include "store/rows.hpp"
#include "store/span_slots.hpp"
#include "timers/call.hpp"
#include "timers/jumps.hpp"

namespace latmet::timers {

// The words of a latmet_span. Its row is null if the row is switched off. Its slot is null if the
// span is untracked, which means that it is measured but that other threads cannot see it.
enum { span_state, span_start_ns, span_row, span_site, span_slot_address, span_generation };
enum : uint64_t { span_has_ended, span_is_open, span_has_failed };

[[gnu::cold]] latmet_span begin_untracked_span(store::Site *site, store::Row *row);
// The slow path of an end, which returns the duration. The caller has closed the slot, if there is
// one.
[[gnu::cold]] uint64_t book_any_span(const latmet_span &span, bool failed, uint64_t now_ns,
                                     uint64_t limit_ns, uintptr_t stack);

// The same for a span that may have stages.
uint64_t book_staged_span(const latmet_span &span, uint64_t now_ns, uint64_t limit_ns,
                          uintptr_t stack);

// Gives the span that is about to begin in the slot the trace ID of the scopes round it.
void inherit_trace(const store::Thread &thread, store::SpanSlot &slot);

[[gnu::always_inline]] inline latmet_span begin_span(store::Site *site) {
    store::begin_timing();
    store::Row *row = site != nullptr ? &store::row_of(*site) : nullptr;
    if (row == nullptr || !row->enabled.load_relaxed())
        return begin_untracked_span(site, nullptr);
    store::Thread *thread = store::this_thread();
    store::SpanSlot *slot = thread != nullptr ? store::take_slot(*thread) : nullptr;
    if (slot == nullptr) [[unlikely]]
        return begin_untracked_span(site, row);
    if (thread->has_traced) [[unlikely]]
        inherit_trace(*thread, *slot);
    slot->call.label.clear();
    slot->failed.store_relaxed(false);
    // Release, both: as in CallSlot::open.
    slot->call.row.store_release(row);
    slot->thread.store_release(thread->id.load_relaxed());
    const uint64_t generation = ++slot->uses;
    const uint64_t now_ns = os::now();
    slot->call.open(generation, now_ns);
    return {
        {span_is_open, now_ns, os::word_of(row), os::word_of(site), os::word_of(slot), generation}};
}

inline store::SpanSlot *slot_of(const latmet_span &span) {
    return os::pointer_in<store::SpanSlot>(span.private_[span_slot_address]);
}

inline uint32_t loop_thread_of(const store::Row &row, const store::SpanSlot &slot) {
    return row.is_loop.load_relaxed() ? slot.thread.load_relaxed() : 0;
}

// The host may copy a span and end each copy. Only the first end succeeds here, and owns the slot.
inline bool close_slot(store::SpanSlot &slot, const latmet_span &span) {
    return slot.call.generation.compare_exchange(span.private_[span_generation], 0);
}

[[gnu::always_inline]] inline uint64_t end_span(latmet_span &span, uint64_t limit_ns) {
    const uint64_t state = span.private_[span_state];
    if (state == span_has_ended)
        return 0;
    const uint64_t now_ns = os::now();
    span.private_[span_state] = span_has_ended;
    store::SpanSlot *slot = slot_of(span);
    if (slot == nullptr) [[unlikely]]
        return book_any_span(span, state == span_has_failed, now_ns, limit_ns, callers_stack());
    if (!close_slot(*slot, span)) [[unlikely]]
        return 0;
    if (slot->may_have_stages())
        return book_staged_span(span, now_ns, limit_ns, callers_stack());
    const Timing timing{now_ns - span.private_[span_start_ns], now_ns, limit_ns};
    const auto &site = *os::pointer_in<store::Site>(span.private_[span_site]);
    store::Thread *thread = store::own_state;
    if (slot->failed.load_relaxed() ||
        !try_to_book(thread->tree, site, timing, slot->call.label.is_set())) [[unlikely]]
        return book_any_span(span, slot->failed.load_relaxed(), now_ns, limit_ns, callers_stack());
    store::return_slot(thread, *slot);
    return timing.ns;
}

void label_span(const latmet_span &span, const store::Label &label);
void trace_span(const latmet_span &span, const store::TraceId &id);
void fail_span(latmet_span &span);
void cancel_span(latmet_span &span);

} // namespace latmet::timers
