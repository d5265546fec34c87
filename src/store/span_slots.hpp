// Where open spans are tracked. A thread keeps a few spare slots, and the rest wait in a lock-free
// stack, so a span may end on any thread.
#pragma once

#include "store/thread.hpp"

namespace latmet::store {

constexpr uint32_t max_span_slots = 65536;
constexpr uint32_t max_spare_span_slots = 32;

struct alignas(os::cache_line) SpanSlot {
    os::Atomic<SpanSlot *> next_spare;
    uint32_t number = 0;         // from 1
    os::Atomic<uint32_t> thread; // that began the span
    uint64_t uses = 0;           // for generations
    os::Atomic<bool> failed;
    CallSlot call;
};

// Null if all are taken, or there is no memory.
[[gnu::cold]] SpanSlot *take_shared_slot();
[[gnu::cold]] void return_shared_slot(SpanSlot &slot);

inline SpanSlot *take_slot(Thread &thread) {
    SpanSlot *slot = thread.spare_spans;
    if (slot == nullptr) [[unlikely]]
        return take_shared_slot();
    thread.spare_spans = slot->next_spare.load_relaxed();
    thread.spare_span_count--;
    return slot;
}

inline void return_slot(Thread *thread, SpanSlot &slot) {
    if (thread == nullptr || thread->spare_span_count >= max_spare_span_slots) [[unlikely]]
        return return_shared_slot(slot);
    slot.next_spare.store_release(thread->spare_spans); // pairs with take_shared_slot
    thread->spare_spans = &slot;
    thread->spare_span_count++;
}

uint32_t span_slot_count();
// From 1 to span_slot_count().
SpanSlot &span_slot(uint32_t number);

// In a fork child. Spans that other threads began are no longer listed, though they can still end.
void keep_spans_of_thread(uint32_t id_in_parent, uint32_t id_in_child);

} // namespace latmet::store
