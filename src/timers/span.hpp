// Spans: calls that end on any thread, in any order.
#pragma once

#include "latmet/latmet.h"
#include "os/clock.hpp"
#include "store/first_call.hpp"
#include "store/rows.hpp"
#include "store/span_slots.hpp"
#include "timers/call.hpp"

namespace latmet::timers {

// The words of a latmet_span. It has no row if it is switched off, and no slot if it is untracked.
enum { span_is_open, span_start_ns, span_row, span_slot_address, span_generation };

// Measured, but with no slot.
[[gnu::cold]] latmet_span begin_untracked_span(const store::Site *site, store::Row *row);
[[gnu::cold]] uint64_t end_untracked_span(const latmet_span &span, uint64_t now_ns,
                                          uint64_t limit_ns);
[[gnu::cold]] void book_any_span(store::Row &row, store::SpanSlot &slot, const Timing &timing);

[[gnu::always_inline]] inline latmet_span begin_span(store::Site *site) {
    store::begin_timing();
    store::Row *row = site != nullptr ? &store::row_of(*site) : nullptr;
    if (row == nullptr || !row->enabled.get())
        return begin_untracked_span(site, nullptr);
    store::Thread *thread = store::this_thread();
    store::SpanSlot *slot = thread != nullptr ? store::take_slot(thread) : nullptr;
    if (slot == nullptr) [[unlikely]]
        return begin_untracked_span(site, row);
    const uint64_t now_ns = os::now();
    const uint64_t generation = slot->call.open(*row, now_ns, thread->id);
    return {{1, now_ns, os::word_of(row), os::word_of(slot), generation, 0}};
}

inline store::SpanSlot *slot_of(const latmet_span &span) {
    return os::pointer_in<store::SpanSlot>(span.private_[span_slot_address]);
}

// Of all the copies of a span, one wins this and then owns the slot.
inline bool close_slot(store::SpanSlot &slot, const latmet_span &span) {
    const uint64_t generation = span.private_[span_generation];
    return slot.call.generation.replace(generation, generation + 1);
}

[[gnu::always_inline]] inline uint64_t end_span(latmet_span &span, uint64_t limit_ns) {
    if (span.private_[span_is_open] == 0)
        return 0;
    const uint64_t now_ns = os::now();
    span.private_[span_is_open] = 0;
    store::SpanSlot *slot = slot_of(span);
    if (slot == nullptr) [[unlikely]]
        return end_untracked_span(span, now_ns, limit_ns);
    if (!close_slot(*slot, span)) [[unlikely]]
        return 0;
    const Timing timing{duration_between(span.private_[span_start_ns], now_ns), now_ns, limit_ns};
    store::Row &row = *os::pointer_in<store::Row>(span.private_[span_row]);
    store::Thread *thread = store::current_thread;
    if (book_ordinary_call(thread, row, timing, slot->call.label.is_set())) [[likely]]
        store::return_slot(thread, *slot);
    else
        book_any_span(row, *slot, Timing(timing));
    return timing.ns;
}

void label_span(const latmet_span &span, const char *label);
void cancel_span(latmet_span &span);

} // namespace latmet::timers
