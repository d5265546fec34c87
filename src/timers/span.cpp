#include "timers/span.hpp"

namespace latmet::timers {

latmet_span begin_untracked_span(const store::Site *site, store::Row *row) {
    if (site == nullptr)
        os::health.misuse.add(1);
    if (row != nullptr)
        os::health.overflow.add(1);
    return {{1, os::now(), os::word_of(row), 0, 0, 0}};
}

uint64_t end_untracked_span(const latmet_span &span, uint64_t now_ns, uint64_t limit_ns) {
    const uint64_t ns = duration_between(span.private_[span_start_ns], now_ns);
    if (auto *row = os::pointer_in<store::Row>(span.private_[span_row]))
        book_any_call(*row, {ns, now_ns, limit_ns}, {});
    return ns;
}

void book_any_span(store::Row &row, store::SpanSlot &slot, const Timing &timing) {
    Particulars particulars;
    particulars.label = slot.call.label.read();
    store::return_slot(store::current_thread, slot);
    book_any_call(row, timing, particulars);
}

void label_span(const latmet_span &span, const char *label) {
    store::SpanSlot *slot = slot_of(span);
    if (slot != nullptr && slot->call.generation.get() == span.private_[span_generation])
        slot->call.label.write(store::Label(label));
}

void cancel_span(latmet_span &span) {
    store::SpanSlot *slot = slot_of(span);
    span.private_[span_is_open] = 0;
    if (slot != nullptr && close_slot(*slot, span))
        store::return_slot(store::current_thread, *slot);
}

} // namespace latmet::timers
