// The slots in which open spans are tracked. A span may end on any thread, so slots belong to no
// thread. Each thread keeps a few spare ones, and the other free slots wait in a lock-free stack.
#pragma once

#include "store/stages.hpp"
#include "store/thread.hpp"

namespace latmet::store {

constexpr uint32_t max_span_slots = 65536;
constexpr uint32_t max_spare_span_slots = 32;

// One slot serves span after span, and is never freed. The host may copy a span, so every copy
// carries the generation of its call. A copy is stale once the slot has another generation.
//
//   Operation         Caller                          May run at the same time as
//   begin             the thread that took the slot   readers, and anything on a stale copy
//   end, cancel       any thread with a copy          everything: one wins, and returns the slot
//   fail (`mark`)     any thread with a copy          everything
//   label (`mark`)    one thread at a time            everything but another label of that span
//   trace (`mark`)    one thread at a time            everything but another trace of that span
//   stage             any thread with a copy          everything: other stages and the end wait
//   read (read_slot)  any thread                      everything
struct alignas(os::cache_line) SpanSlot {
    os::Atomic<SpanSlot *> next_spare;
    uint32_t number = 0;         // from 1
    os::Atomic<uint32_t> thread; // the ID of the thread that began the span
    uint64_t uses = 0;           // the generation of the latest span
    os::Atomic<bool> failed;
    os::Atomic<bool> stages_are_locked;
    os::Atomic<uint32_t> markers; // how many threads are inside `mark`
    os::Atomic<Row *> stage_row;  // of the current stage, or null; the end clears it
    Stages *stages = nullptr;     // made at the slot's first stage, and kept for later spans
    CallSlot call;

    // Calls `change()` if the span with this generation is still open. Another thread may end that
    // span meanwhile, but no new span gets the slot until the change is over.
    //
    // The end clears the generation, and then take_slot reads `markers`. This does the reverse, and
    // all four accesses are sequentially consistent. So either this sees the end and changes
    // nothing, or take_slot sees the marker and takes another slot.
    template <class Change>
    void mark(uint64_t generation, Change change) {
        markers.add_fetch(1);
        if (call.generation.load_seq_cst() == generation)
            change();
        markers.sub_fetch(1);
    }

    bool is_being_marked() const { return markers.load_seq_cst() != 0; }

    // A change of stage takes this lock and then checks the generation. The end clears the
    // generation and then waits until the lock is free. All four accesses are sequentially
    // consistent, so either the change sees the end and does nothing, or the end sees the change.
    bool try_to_lock_stages() { return !stages_are_locked.exchange(true); }
    void unlock_stages() { stages_are_locked.store_release(false); }
    // Waits until the lock is free. It is held for a few instructions, but its holder may be the
    // code that the caller's signal handler interrupted. So this can give up, and return false.
    bool wait_for_stages() const;
    bool may_have_stages() const {
        return stages_are_locked.load_seq_cst() || stage_row.load_relaxed() != nullptr;
    }
};

// Returns null if all slots are taken, or there is no memory.
[[gnu::cold]] SpanSlot *take_shared_slot();
[[gnu::cold]] void return_shared_slot(SpanSlot &slot);

inline SpanSlot *take_slot(Thread &thread) {
    SpanSlot *slot = thread.spare_spans;
    if (slot == nullptr || slot->is_being_marked()) [[unlikely]]
        return take_shared_slot();
    thread.spare_spans = slot->next_spare.load_relaxed();
    thread.spare_span_count--;
    return slot;
}

inline void return_slot(Thread *thread, SpanSlot &slot) {
    if (thread == nullptr || thread->spare_span_count >= max_spare_span_slots) [[unlikely]]
        return return_shared_slot(slot);
    slot.next_spare.store_release(thread->spare_spans); // pairs with pop_or_add_slot
    thread->spare_spans = &slot;
    thread->spare_span_count++;
}

uint32_t span_slot_count();
// `number` is from 1 to span_slot_count().
SpanSlot &span_slot(uint32_t number);

// A fork child calls this. The spans of the thread that forked get that thread's new ID. The spans
// of other threads are no longer listed as open, though the child can still end them.
void keep_spans_of_thread(uint32_t id_in_parent, uint32_t id_in_child);

} // namespace latmet::store
