// Spans: calls that end on any thread, in any order.
#pragma once

#include "latmet/latmet.h"
#include "os/clock.hpp"
#include "record/call.hpp"
#include "record/first_call.hpp"
#include "record/rows.hpp"
#include "record/span_slots.hpp"

namespace latmet::record {

// The words of a latmet_span. It has no row if it is switched off, and no slot if it is untracked.
enum { span_is_open, span_start_ns, span_row, span_slot_address, span_generation };

// Measured, but with no slot.
[[gnu::cold]] latmet_span begin_untracked_span(const Site *site, Row *row);
[[gnu::cold]] uint64_t end_untracked_span(const latmet_span &span, uint64_t now_ns,
                                          uint64_t limit_ns);
[[gnu::cold]] void book_any_span(Row &row, SpanSlot &slot, const Timing &timing);

[[gnu::always_inline]] inline latmet_span begin_span(Site *site) {
    begin_timing();
    Row *row = site != nullptr ? &row_of(*site) : nullptr;
    if (row == nullptr || !row->enabled.get())
        return begin_untracked_span(site, nullptr);
    Thread *thread = this_thread();
    SpanSlot *slot = thread != nullptr ? take_slot(thread) : nullptr;
    if (slot == nullptr) [[unlikely]]
        return begin_untracked_span(site, row);
    const uint64_t now_ns = os::now();
    const uint64_t generation = slot->call.open(*row, now_ns, thread->id);
    return {{1, now_ns, os::word_of(row), os::word_of(slot), generation, 0}};
}

inline SpanSlot *slot_of(const latmet_span &span) {
    return os::pointer_in<SpanSlot>(span.private_[span_slot_address]);
}

// Of all the copies of a span, one wins this and then owns the slot.
inline bool close_slot(SpanSlot &slot, const latmet_span &span) {
    const uint64_t generation = span.private_[span_generation];
    return slot.call.generation.replace(generation, generation + 1);
}

[[gnu::always_inline]] inline uint64_t end_span(latmet_span &span, uint64_t limit_ns) {
    if (span.private_[span_is_open] == 0)
        return 0;
    const uint64_t now_ns = os::now();
    span.private_[span_is_open] = 0;
    SpanSlot *slot = slot_of(span);
    if (slot == nullptr) [[unlikely]]
        return end_untracked_span(span, now_ns, limit_ns);
    if (!close_slot(*slot, span)) [[unlikely]]
        return 0;
    const Timing timing{duration_between(span.private_[span_start_ns], now_ns), now_ns, limit_ns};
    Row &row = *os::pointer_in<Row>(span.private_[span_row]);
    Thread *thread = current_thread;
    if (book_ordinary_call(thread, row, timing, slot->call.label.is_set())) [[likely]]
        return_slot(thread, *slot);
    else
        book_any_span(row, *slot, Timing(timing));
    return timing.ns;
}

void label_span(const latmet_span &span, const char *label);
void cancel_span(latmet_span &span);

} // namespace latmet::record
